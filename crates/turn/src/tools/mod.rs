//! Naming, exposing, finding and calling tools.

mod allowed;
mod approval;
mod call;
mod exposure;
mod names;
mod pending;
mod router;
mod search;
mod tool_set;

pub use self::call::{CallResult, CallStatus, ToolCall};
pub use self::exposure::Exposure;
pub(crate) use self::names::{is_valid_dynamic_name, without_prefix};
pub use self::router::ToolRouter;
pub use self::search::ToolIndex;
pub(crate) use self::tool_set::ToolSetCache;
pub use self::tool_set::ToolSpec;
