use plugwright::Host;
use plugwright::registry::{Fragment, Tool, ToolError, ToolOutput};
use plugwright::turn::{Rejected, Thread, ToolCall, ToolSpec};

/// Your own history and model.
trait Chat {
    fn add_message(&mut self, text: &str);
    fn add_context(&mut self, fragments: &[Fragment]);
    fn add_result(&mut self, call: &ToolCall, output: ToolOutput);
    fn show(&mut self, notice: &str);
    /// Asks the model, and adds its reply to the history.
    async fn sample(&mut self, menu: &[&ToolSpec]) -> (String, Vec<ToolCall>);
}

async fn take_turn(thread: &Thread, chat: &mut impl Chat, message: &str) -> Result<(), Rejected> {
    let turn = thread.submit(message).await?;
    chat.add_message(message);
    while let Some(step) = turn.next_step().await {
        chat.add_context(step.fragments());
        let (text, calls) = chat.sample(&step.router().menu()).await;
        if calls.is_empty() {
            turn.finish(&text).await;
        }
        for call in calls {
            let result = step.router().route(call.clone()).await;
            chat.add_result(&call, result.into_output());
        }
    }
    if let Some(reason) = turn.stop_reason() {
        chat.show(reason);
    }
    Ok(())
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Note {
    /// The name of the note.
    name: String,
}

async fn converse(host: &Host, chat: &mut impl Chat, messages: &[&str]) -> Result<(), ToolError> {
    let read = Tool::typed("read_note", "Reads a note.", |_, note: Note| async move {
        let text = if note.name == "todo" { Some("Write the release notes.") } else { None };
        Ok(ToolOutput::text(text.ok_or("there is no such note")?))
    });
    let thread = host.start_thread().await;
    thread.set_dynamic_tools([read])?;
    for message in messages {
        if let Err(rejected) = take_turn(&thread, chat, message).await {
            chat.show(&rejected.to_string());
        }
        for notice in thread.take_notices() {
            chat.show(&notice);
        }
        for skipped in thread.take_diagnostics() {
            chat.show(&skipped.to_string());
        }
    }
    thread.end().await;
    Ok(())
}
