//! The series of one metric. A scrape starts afresh, and the `prometheus` crate's live counters cost several times as
//! much to make.

use std::collections::BTreeMap;

use prometheus::proto::{Counter, Gauge, LabelPair, Metric, MetricFamily, MetricType};

pub struct Family<const LABELS: usize> {
    name: &'static str,
    help: &'static str,
    kind: MetricType,
    labels: [&'static str; LABELS],
    series: BTreeMap<[String; LABELS], u64>,
}

impl<const LABELS: usize> Family<LABELS> {
    pub fn new(name: &'static str, help: &'static str, kind: MetricType, labels: [&'static str; LABELS]) -> Self {
        Family { name, help, kind, labels, series: BTreeMap::new() }
    }

    /// Adding zero makes the series exist.
    pub fn add(&mut self, labels: [&str; LABELS], amount: u64) {
        let value = self.series.entry(labels.map(str::to_owned)).or_default();
        *value = value.saturating_add(amount);
    }

    /// `None` without a series, which the encoder refuses.
    pub fn finish(self) -> Option<MetricFamily> {
        let pair = |(name, value): (&&str, String)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.to_string());
            pair.set_value(value);
            pair
        };
        let metric = |(values, value): ([String; LABELS], u64)| {
            let mut pairs: Vec<_> = self.labels.iter().zip(values).map(pair).collect();
            pairs.sort_unstable();
            let mut metric = Metric::from_label(pairs);
            if self.kind == MetricType::COUNTER {
                let mut counter = Counter::default();
                counter.set_value(value as f64);
                metric.set_counter(counter);
            } else {
                let mut gauge = Gauge::default();
                gauge.set_value(value as f64);
                metric.set_gauge(gauge);
            }
            metric
        };
        let mut family = MetricFamily::default();
        family.set_name(self.name.into());
        family.set_help(self.help.into());
        family.set_field_type(self.kind);
        family.set_metric(self.series.into_iter().map(metric).collect());
        (!family.get_metric().is_empty()).then_some(family)
    }
}
