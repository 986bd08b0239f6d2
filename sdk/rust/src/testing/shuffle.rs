//! What lies between a stage's mappers and its reducers.

use super::host::{Exchange, RECORDS_PER_BATCH};
use super::order::{self, Order, SortKey};
use super::{Record, Result, text};
use crate::Value;

pub(super) type Sorted = Vec<(SortKey, Record)>;

/// Deals each map's output into a run for each partition.
pub(super) fn partition(shuffle: &Value, reducers: usize, mapped: &[Vec<Value>]) -> Result<Vec<Vec<Sorted>>> {
    let (order, partitioner) = (Order(shuffle), text(&shuffle["partitioner"]));
    let width = if partitioner == "guest" { 3 } else { 2 };
    let mut boundaries: Vec<_> =
        shuffle["boundaries"].items().iter().map(|key| order.key(key)).collect::<Result<_>>()?;
    if !boundaries.is_sorted() {
        return Err("the boundaries are not in key order".into());
    }
    if partitioner == "range" && boundaries.is_empty() {
        let mut keys: Vec<_> =
            mapped.iter().flatten().step_by(2).map(|key| order.key(key)).collect::<Result<_>>()?;
        keys.sort();
        boundaries.extend((1..reducers).filter_map(|i| keys.get(i * keys.len() / reducers).cloned()));
    }
    let mut parts = vec![vec![Vec::new(); mapped.len()]; reducers];
    for (map, values) in mapped.iter().enumerate() {
        for record in values.chunks(width) {
            let (key, value) = (&record[width - 2], &record[width - 1]);
            let sort_key = order.key(key)?;
            let part = match partitioner.as_str() {
                "guest" => record[0].as_int().expect("the SDK emits a partition"),
                "range" => boundaries.partition_point(|boundary| boundary.group() <= sort_key.group()),
                _ => sort_key.partition(reducers),
            };
            parts[part][map].push((sort_key, (key.clone(), value.clone())));
        }
    }
    Ok(parts)
}

pub(super) fn fold(folds: &[Value], records: Sorted) -> Result<Sorted> {
    let mut folded: Sorted = Vec::new();
    for (sort_key, record) in records {
        match folded.last_mut() {
            Some((last, (_, value))) if *last == sort_key && !folds.is_empty() => {
                *value = order::fold(folds, value, &record.1)?
            }
            _ => folded.push((sort_key, record)),
        }
    }
    Ok(folded)
}

/// Marks sorted records for a reducer or a combiner.
pub(super) fn grouped(records: &Sorted, group: impl Fn(&SortKey) -> &[u8]) -> Exchange {
    let mut exchange = Exchange::default();
    for (i, (sort_key, (key, value))) in records.iter().enumerate() {
        let last = i.checked_sub(1).map(|before| &records[before].0);
        exchange.records.push_back(if last.is_none_or(|last| group(last) != group(sort_key)) {
            exchange.groups.push(key.clone());
            vec![2.into(), key.clone(), value.clone()]
        } else if last != Some(sort_key) || i.is_multiple_of(RECORDS_PER_BATCH) {
            vec![1.into(), key.clone(), value.clone()]
        } else {
            vec![0.into(), value.clone()]
        });
    }
    exchange
}
