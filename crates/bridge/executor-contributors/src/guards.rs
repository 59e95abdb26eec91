//! The guards of trusted roots that cannot be read at this step.

use std::collections::HashMap;

use parking_lot::Mutex;
use plugwright_executor::InspectedRoot;
use plugwright_manifest::{Guard, HookHandler, SelectedCapabilityRoot};
use plugwright_registry::{Contribution, Diagnostic, ExtensionContext, Origin, UnavailableGuard};

use crate::codes;

/// The guards that each root had when the thread last read it whole.
#[derive(Default)]
struct KnownGuards(Mutex<HashMap<SelectedCapabilityRoot, Vec<Guard>>>);

/// The guards of a trusted root that cannot run, because the root or a hook file is unreadable.
///
/// A root that the thread has never read whole may guard anything.
pub(crate) fn unavailable(
    context: &ExtensionContext,
    root: &SelectedCapabilityRoot,
    inspected: &Result<InspectedRoot, Diagnostic>,
) -> Vec<Contribution<UnavailableGuard>> {
    let known = context.thread_data().get_or_default::<KnownGuards>();
    let mut known = known.0.lock();
    let fault = match inspected {
        Err(fault) => fault,
        Ok(InspectedRoot { declarations, .. }) => {
            let mut warnings = declarations.hook_load_warnings.iter();
            let Some(fault) = warnings.find(|warning| warning.is_about_unreadable_file()) else {
                let handlers = declarations.hook_handlers();
                known.insert(root.clone(), handlers.filter_map(HookHandler::guard).collect());
                return Vec::new();
            };
            fault
        }
    };
    let message = format!("the guards of the root `{}` cannot run: {fault}", root.id);
    let cause = Diagnostic::new(codes::ROOT_GUARD_BROKEN, message)
        .with_hint("make the root readable, or select it without trust");
    let guards = known.get(root).cloned().unwrap_or_else(|| vec![Guard::every_tool()]);
    let unavailable = |guard| {
        Contribution::new(UnavailableGuard::new(guard, cause.clone()), Origin::host(&root.id))
    };
    guards.into_iter().map(unavailable).collect()
}
