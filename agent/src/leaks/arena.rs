//! A growing list in memory that comes straight from the system, so that all of it goes back when a search ends.

use std::io;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use bytemuck::Pod;
use memmap2::MmapMut;

/// Small enough that unmapping one holds up no other thread's page fault for long.
const CHUNK: usize = 1 << 18;

#[derive(Default)]
pub struct Arena<T> {
    chunks: Vec<MmapMut>,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Arena<T> {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn bytes(&self) -> usize {
        self.length * size_of::<T>()
    }

    /// Appends `count` zeroed elements, and returns the index of the first.
    pub fn grow(&mut self, count: usize) -> io::Result<u32> {
        while self.chunks.len() * CHUNK < self.length + count {
            self.chunks.push(MmapMut::map_anon(CHUNK * size_of::<T>())?);
        }
        self.length += count;
        Ok((self.length - count) as u32)
    }

    pub fn push(&mut self, element: T) -> io::Result<u32> {
        let index = self.grow(1)?;
        self[index] = element;
        Ok(index)
    }

    pub fn chunks(&self) -> impl Iterator<Item = &[T]> {
        let starts = (0..self.length).step_by(CHUNK);
        self.chunks
            .iter()
            .zip(starts)
            .map(|(chunk, start)| &bytemuck::cast_slice(chunk)[..CHUNK.min(self.length - start)])
    }

    pub fn chunks_mut(&mut self) -> impl Iterator<Item = &mut [T]> {
        let (length, starts) = (self.length, (0..self.length).step_by(CHUNK));
        let chunks = self.chunks.iter_mut().zip(starts);
        chunks.map(move |(chunk, start)| &mut bytemuck::cast_slice_mut(chunk)[..CHUNK.min(length - start)])
    }
}

impl<T: Pod> Index<u32> for Arena<T> {
    type Output = T;

    fn index(&self, index: u32) -> &T {
        &bytemuck::cast_slice(&self.chunks[index as usize / CHUNK])[index as usize % CHUNK]
    }
}

impl<T: Pod> IndexMut<u32> for Arena<T> {
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut bytemuck::cast_slice_mut(&mut self.chunks[index as usize / CHUNK])[index as usize % CHUNK]
    }
}
