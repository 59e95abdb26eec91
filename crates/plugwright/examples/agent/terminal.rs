//! The conversation: messages and approvals from stdin, events to stdout.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use plugwright::Host;
use plugwright::agent::{Agent, Outcome, WaitEnd, async_trait};
use plugwright::manifest::text;
use plugwright::registry::{Approval, ApprovalContributor, ApprovalRequest, ExtensionContext};
use tokio::signal::ctrl_c;
use tokio::sync::{Mutex, mpsc};

use crate::chat::Chat;
use crate::{files, show};

#[derive(Clone)]
struct Keyboard(Arc<Mutex<mpsc::Receiver<String>>>);

impl Keyboard {
    /// Reads on a plain thread, which unlike Tokio's stdin does not hold up the exit.
    fn new() -> Self {
        let (sender, receiver) = mpsc::channel(1);
        std::thread::spawn(move || {
            std::io::stdin()
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| sender.blocking_send(line))
        });
        Self(Arc::new(Mutex::new(receiver)))
    }

    async fn ask(&self, question: &str) -> Option<String> {
        let mut lines = self.0.lock().await;
        write!(std::io::stdout(), "{} ", text::printable(question)).ok()?;
        std::io::stdout().flush().ok()?;
        lines.recv().await
    }
}

#[async_trait]
impl ApprovalContributor for Keyboard {
    async fn review(&self, _: &ExtensionContext, request: &ApprovalRequest) -> Option<Approval> {
        let answer = self.ask(&format!("allow {} {}? [y/N]", request.tool, request.input)).await?;
        Some(match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Approval::Once,
            _ => Approval::Denied("the user diagnostic no".to_owned()),
        })
    }
}

/// Ctrl-C interrupts the work under way. At the prompt, it or the end of input ends the program,
/// with the status of the last turn.
pub(crate) async fn converse(home: PathBuf, model: Chat, name: String) -> anyhow::Result<ExitCode> {
    let keyboard = Keyboard::new();
    let approver = keyboard.clone();
    let host = Host::builder(home)
        .with_thread_defaults(|settings| settings.model.name = Some(name))
        .extend(|builder| {
            builder.add_approval(approver);
        })
        .build()?;
    let mut agent = host.start_agent(model).await;
    agent.set_tools(files::tools())?;
    agent.on_event(|event| show::event(event).into_iter().for_each(show::print));

    let mut status = ExitCode::SUCCESS;
    while let Some(message) =
        tokio::select! { line = keyboard.ask(">") => line, _ = ctrl_c() => None }
    {
        if !message.trim().is_empty() {
            status = answer(&mut agent, &message).await;
        }
    }
    agent.end().await;
    host.shut_down().await;
    Ok(status)
}

/// Takes a turn, and another whenever a subagent that is still at work sends mail.
async fn answer(agent: &mut Agent, mut message: &str) -> ExitCode {
    let control = agent.control();
    let mut status = ExitCode::SUCCESS;
    loop {
        match agent.run_until(std::mem::take(&mut message), ctrl_c()).await {
            Ok(Outcome::Answered(_)) => {}
            Ok(Outcome::Rejected(reason) | Outcome::Stopped(reason)) => {
                break show::print(format!("a hook says: {}", text::printable(&reason)));
            }
            Ok(_) => break,
            Err(error) => {
                status = ExitCode::FAILURE;
                break eprintln!("{}", show::failure(error));
            }
        }
        tokio::select! {
            end = control.wait(Duration::MAX) => if end != WaitEnd::Mail { return status },
            _ = ctrl_c() => break,
        }
    }
    for (path, _) in control.list().iter().filter(|(path, _)| !path.is_root()) {
        // Refused only for an agent that is no descendant, and all of these are.
        let _ = control.interrupt(path.as_str());
    }
    status
}
