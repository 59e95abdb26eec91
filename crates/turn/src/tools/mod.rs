//! Naming, exposing, finding and calling tools.

mod allowed;
mod approval;
mod call;
mod exposure;
mod found;
mod layer;
mod names;
mod pending;
mod router;
mod script;
mod search;
mod tool_set;
mod turn_tools;

pub use self::call::{CallEvent, CallResult, CallStatus, ToolCall};
pub use self::exposure::Exposure;
pub(crate) use self::found::FoundTools;
pub use self::layer::{CallLayer, Next, ToolRun};
pub(crate) use self::names::{is_valid_dynamic_name, without_prefix};
pub(crate) use self::router::CallLimits;
pub use self::router::ToolRouter;
pub use self::search::ToolIndex;
pub(crate) use self::tool_set::ToolSetCache;
pub use self::tool_set::ToolSpec;
pub(crate) use self::turn_tools::Routers;
