//! A byte-bounded cache that loads each key once, however many threads ask.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::{Arc, Mutex};

use crate::error::Result;
use crate::sync::lock;

/// Whoever loads the value holds the lock, so others who want the same one wait for it.
type CacheSlot<V> = Arc<Mutex<Option<Arc<V>>>>;

pub(crate) struct Cache<K, V> {
    capacity: usize,
    state: Mutex<CacheIndex<K, V>>,
}

struct CacheIndex<K, V> {
    /// The flag marks a slot that was used since eviction last passed it.
    slots: HashMap<K, (CacheSlot<V>, bool)>,
    order: VecDeque<K>,
}

impl<K: Copy + Eq + Hash, V> Cache<K, V> {
    /// Holds at most `bytes` in values of at most `value_size`, but always two values.
    pub fn new(bytes: usize, value_size: usize) -> Self {
        let state = CacheIndex { slots: HashMap::new(), order: VecDeque::new() };
        Self { capacity: (bytes / value_size.max(1)).max(2), state: Mutex::new(state) }
    }

    /// Returns the value for `key`. A load that fails is tried again by the next caller.
    pub fn get(&self, key: K, load: impl FnOnce() -> Result<V>) -> Result<Arc<V>> {
        let slot = self.slot(key);
        let mut value = lock(&slot);
        match &*value {
            Some(loaded) => Ok(Arc::clone(loaded)),
            None => Ok(Arc::clone(value.insert(Arc::new(load()?)))),
        }
    }

    /// How many values it holds at most.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// Drops the value for `key` early. The next value then reuses memory that is still in the CPU cache.
    pub fn forget(&self, key: K) {
        let slot = lock(&self.state).slots.get(&key).map(|(slot, _)| Arc::clone(slot));
        slot.inspect(|slot| *lock(slot) = None);
    }

    fn slot(&self, key: K) -> CacheSlot<V> {
        let mut state = lock(&self.state);
        if let Some((slot, used)) = state.slots.get_mut(&key) {
            *used = true;
            return Arc::clone(slot);
        }
        // The clock algorithm: an entry that was used gets a second chance.
        while state.slots.len() >= self.capacity
            && let Some(oldest) = state.order.pop_front()
        {
            if state.slots.get_mut(&oldest).is_some_and(|(_, used)| std::mem::take(used)) {
                state.order.push_back(oldest);
            } else {
                state.slots.remove(&oldest);
            }
        }
        let slot = CacheSlot::default();
        state.slots.insert(key, (Arc::clone(&slot), false));
        state.order.push_back(key);
        slot
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_used_and_drops_the_rest() {
        let cache = Cache::new(30, 10);
        let mut loads = Vec::new();
        for key in [1, 2, 3, 1, 4, 1, 2] {
            let load = || {
                loads.push(key);
                Ok(key)
            };
            assert_eq!(*cache.get(key, load).unwrap(), key);
        }
        assert_eq!(loads, [1, 2, 3, 4, 2]);
    }
}
