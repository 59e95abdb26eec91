//! Values that extensions keep, one for each type.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

type Values = HashMap<TypeId, Arc<dyn Any + Send + Sync>>;

/// Holds one value of each type, for as long as a thread, a turn or a step lasts.
///
/// Use a private type of your own, so that nobody else can reach the value. Do not keep an
/// [`ExtensionContext`](crate::ExtensionContext) here: it would keep itself alive.
///
/// ```
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// #[derive(Default)]
/// struct Calls(AtomicU32);
///
/// let data = plugwright_registry::ExtensionData::default();
/// data.get_or_default::<Calls>().0.fetch_add(1, Ordering::Relaxed);
/// assert!(data.get::<Calls>().is_some());
/// ```
#[derive(Default)]
pub struct ExtensionData(Mutex<Values>);

impl ExtensionData {
    /// The value of this type, if there is one.
    pub fn get<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.0.lock().get(&TypeId::of::<T>())?.clone().downcast().ok()
    }

    /// Sets the value of this type.
    pub fn insert<T: Any + Send + Sync>(&self, value: T) {
        // Bound to a name, so that the old value is dropped after the lock is released.
        let _old = self.0.lock().insert(TypeId::of::<T>(), Arc::new(value));
    }

    /// The value of this type, made now if there is none.
    pub fn get_or_default<T: Any + Send + Sync + Default>(&self) -> Arc<T> {
        self.get_or_insert_with(T::default)
    }

    /// The value of this type. If two callers make one at once, both get the first.
    pub fn get_or_insert_with<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> Arc<T> {
        self.get().unwrap_or_else(|| {
            let made = Arc::new(make());
            let kept =
                self.0.lock().entry(TypeId::of::<T>()).or_insert_with(|| made.clone()).clone();
            kept.downcast().unwrap_or(made)
        })
    }

    /// The value of this type. One caller runs `make` while the others wait for it.
    pub async fn once<T: Any + Send + Sync>(&self, make: impl Future<Output = T>) -> Arc<T> {
        if let Some(value) = self.get() {
            return value;
        }
        let gate =
            self.get_or_insert_with(|| futures::lock::Mutex::new(std::marker::PhantomData::<T>));
        let _permit = gate.lock().await;
        match self.get() {
            Some(value) => value,
            None => {
                let made = make.await;
                self.get_or_insert_with(|| made)
            }
        }
    }
}

impl fmt::Debug for ExtensionData {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("ExtensionData").finish_non_exhaustive()
    }
}
