/// The budgets alone bound a search.
pub fn memory_left() -> Option<u64> {
    None
}

/// A second copy of the agent goes unnoticed.
pub fn is_process_marked() -> bool {
    false
}

pub fn mark_process() {}
