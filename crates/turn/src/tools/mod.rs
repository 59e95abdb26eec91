//! Naming, exposing, finding and calling tools.

mod allowed;
mod approval;
mod call;
mod exposure;
mod menu;
mod names;
mod pending;
mod router;
mod search;

pub use self::call::{CallResult, CallStatus, ToolCall};
pub use self::exposure::Exposure;
pub(crate) use self::menu::MenuCache;
pub use self::menu::ToolSpec;
pub(crate) use self::names::{is_free_name, without_prefix};
pub use self::router::ToolRouter;
pub use self::search::ToolIndex;
