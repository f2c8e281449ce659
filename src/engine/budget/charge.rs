//! How natives count the memory that they hold for a script.

use std::sync::Arc;

use super::holdings::MEMORY_STEP;
use super::usage::ProcessResource;
use super::{Budget, exceeded, memory_check};
use crate::engine::native::Result;

/// Bytes that count against a budget until this is dropped. The default belongs to no budget.
#[derive(Default)]
#[must_use]
pub struct Charge {
    budget: Option<Arc<Budget>>,
    bytes: usize,
}

/// [`Budget::charge`], for an isolate that may have no budget.
#[inline]
pub fn charge(isolate: &v8::Isolate, bytes: usize) -> Charge {
    Budget::of(isolate).map(|budget| budget.charge(bytes)).unwrap_or_default()
}

/// [`Budget::try_charge`], for an isolate that may have no budget. It collects garbage before it refuses.
#[inline]
pub fn try_charge(isolate: &mut v8::Isolate, bytes: usize) -> Result<Charge> {
    let Some(budget) = Budget::of(isolate) else { return Ok(Charge::default()) };
    if let Some(refusing_budget) = budget.refusing_budget(bytes, bytes).filter(|_| bytes <= budget.room()) {
        refusing_budget.start_round();
        memory_check::run_check(isolate);
    }
    let charge = budget.try_charge(bytes)?;
    if bytes >= MEMORY_STEP && budget.wait_for_room().is_err() {
        return Err(exceeded(
            "server.memory",
            format_args!("{} bytes", ProcessResource::Memory.thresholds().limit),
        ));
    }
    Ok(charge)
}

impl Budget {
    /// Charges for memory that exists already. Going over the quota ends the isolates, unless a collection makes room.
    #[inline]
    pub fn charge(self: &Arc<Self>, bytes: usize) -> Charge {
        self.add(bytes);
        Charge { budget: Some(self.clone()), bytes }
    }

    /// Charges for memory that is yet to be allocated, and whose size a script chose. This refuses what no collection
    /// could make room for.
    #[inline]
    pub fn try_charge(self: &Arc<Self>, bytes: usize) -> Result<Charge> {
        let mut charge = Charge { budget: Some(self.clone()), bytes: 0 };
        charge.try_resize(bytes).map(|()| charge)
    }
}

impl Charge {
    #[inline]
    pub fn resize(&mut self, bytes: usize) {
        let Some(budget) = &self.budget else { return };
        match std::mem::replace(&mut self.bytes, bytes) {
            before if before < bytes => budget.add(bytes - before),
            before => budget.subtract(before - bytes),
        }
    }

    /// Refuses as [`Budget::try_charge`] does.
    #[inline]
    pub fn try_resize(&mut self, bytes: usize) -> Result<()> {
        let grower = self.budget.as_ref().filter(|_| bytes > self.bytes);
        if let Some(refusing_budget) =
            grower.and_then(|budget| budget.refusing_budget(bytes, bytes - self.bytes))
        {
            return Err(exceeded("memory", format_args!("{} bytes", refusing_budget.quotas.memory)));
        }
        self.resize(bytes);
        Ok(())
    }

    /// A second charge of the same size, for a copy of the memory.
    pub fn try_clone(&self) -> Result<Self> {
        self.budget.as_ref().map_or(Ok(Self::default()), |budget| budget.try_charge(self.bytes))
    }

    /// Whether the charge and the isolate have the same budget, or neither has one.
    pub fn belongs_with(&self, isolate: &v8::Isolate) -> bool {
        self.budget.as_ref().map(Arc::as_ptr) == Budget::of(isolate).as_ref().map(Arc::as_ptr)
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Charge {
    #[inline]
    fn drop(&mut self) {
        self.resize(0);
    }
}
