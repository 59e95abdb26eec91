//! One value for each agent.

mod claude;
mod codex;
mod copilot;
mod cursor;
mod gemini;
mod opencode;

pub use self::claude::CLAUDE;
pub use self::codex::CODEX;
pub use self::copilot::COPILOT;
pub use self::cursor::CURSOR;
pub use self::gemini::GEMINI;
pub use self::opencode::OPENCODE;
