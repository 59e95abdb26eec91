//! Runs a script in a new QuickJS runtime, whose only ways out are the functions given here.

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use plugwright_manifest::text;
use rquickjs::context::EvalOptions;
use rquickjs::{Coerced, Context, Ctx, Function, Object, Promise, Runtime, Value, qjs};

use super::{Answer, Link, Pause, Question, Request, SCRIPT_STACK_BYTES, Shared};
use crate::failure::Failure;
use crate::limits::Limits;

const PRELUDE: &str = include_str!("prelude.js");
/// The name of the script in stack traces.
const SCRIPT_FILE: &str = "script";
const MAX_REJECTIONS: usize = 1000;
const MAX_REJECTION_CHARS: usize = 2000;

/// What the host's functions record while the script computes.
struct State {
    shared: Arc<Shared>,
    limits: Limits,
    /// Those since the last pause.
    requests: Vec<Request>,
    request_count: usize,
    /// Requests wait outside the runtime, where its own limit does not see them.
    request_bytes: usize,
    exceeded: Option<Failure>,
    /// The promises that have failed and have no handler yet.
    rejections: Vec<Rejection>,
}

struct Rejection {
    /// A hash of the promise's address.
    promise: u64,
    failure: Failure,
}

pub(super) fn run(
    code: &str,
    tool_names: Vec<String>,
    limits: Limits,
    link: &Link,
) -> Result<Option<String>, Failure> {
    let state = Rc::new(RefCell::new(State {
        shared: link.shared.clone(),
        limits,
        requests: Vec::new(),
        request_count: 0,
        request_bytes: 0,
        exceeded: None,
        rejections: Vec::new(),
    }));
    let context = new_context(&state).map_err(|error| Failure::Engine(error.to_string()))?;
    let ending = context.with(|ctx| {
        evaluate(&ctx, code, tool_names, &state, link).unwrap_or_else(|error| match error {
            rquickjs::Error::Exception => Err(thrown(ctx.catch(), limits)),
            rquickjs::Error::Allocation => Err(Failure::OutOfMemory(limits.memory_mb)),

            other => Err(Failure::Engine(other.to_string())),
        })
    });
    let exceeded = state.borrow_mut().exceeded.take();
    exceeded.map_or(ending, Err)
}

fn new_context(state: &Rc<RefCell<State>>) -> rquickjs::Result<Context> {
    let limits = state.borrow().limits;
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(limits.memory_bytes());
    runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
    let context = Context::full(&runtime)?;
    stop_when_asked(&context, state.borrow().shared.clone());

    let state = state.clone();
    let hasher = RandomState::new();
    runtime.set_host_promise_rejection_tracker(Some(Box::new(
        move |_, promise, reason, is_handled| {
            let promise = hasher.hash_one(&promise);
            if is_handled {
                // A promise that is gone may have had the same address, so the latest is meant.
                let rejections = &mut state.borrow_mut().rejections;
                if let Some(index) = rejections.iter().rposition(|one| one.promise == promise) {
                    rejections.remove(index);
                }
            } else if state.borrow().rejections.len() < MAX_REJECTIONS {
                let failure = match thrown(reason, limits) {
                    Failure::Threw(cause) => {
                        Failure::Unawaited(text::shorten(&cause, MAX_REJECTION_CHARS).into_owned())
                    }
                    other => other,
                };
                state.borrow_mut().rejections.push(Rejection { promise, failure });
            }
        },
    )));
    Ok(context)
}

/// An interrupt alone does not stop a script: built-ins such as `new Promise` swallow it, and a loop
/// around them goes on for ever. With no stack left, the script can enter no function either.
#[allow(unsafe_code, reason = "rquickjs locks the runtime while a script runs")]
fn stop_when_asked(context: &Context, shared: Arc<Shared>) {
    // SAFETY: the context is alive.
    let runtime = context.with(|ctx| unsafe { qjs::JS_GetRuntime(ctx.as_raw().as_ptr()) });
    context.runtime().set_interrupt_handler(Some(Box::new(move || {
        let must_stop = shared.must_stop.load(Ordering::Relaxed);
        if must_stop {
            // SAFETY: only this runtime calls its handler, on its own thread. The function sets two
            // integers. A size of 0 would mean no limit.
            unsafe { qjs::JS_SetMaxStackSize(runtime, 1) };
        }
        must_stop
    })));
}

/// The outer error is QuickJS's, and may stand for an exception that is still pending.
fn evaluate<'js>(
    ctx: &Ctx<'js>,
    code: &str,
    tool_names: Vec<String>,
    state: &Rc<RefCell<State>>,
    link: &Link,
) -> rquickjs::Result<Result<Option<String>, Failure>> {
    let prelude: Function<'js> = ctx.eval(PRELUDE)?;
    let exports: Object<'js> = prelude.call((host_functions(ctx, state)?, tool_names))?;
    let start: Function<'js> = exports.get("start")?;
    let settle: Function<'js> = exports.get("settle")?;

    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(SCRIPT_FILE.to_owned());
    // The code begins on the first line, so that errors have the model's own line numbers.
    let source = format!("(async function () {{ {code}\n}})");
    let body: Value<'js> = ctx.eval_with_options(source, options)?;
    let main: Promise<'js> = start.call((body,))?;

    let mut unanswered = 0;
    loop {
        if let Err(failed) = ctx.drain_jobs() {
            return Err(ctx.throw(failed.into_value(ctx)?));
        }
        let returned = main.result::<Option<String>>().transpose()?;
        if link.shared.must_stop.load(Ordering::Relaxed) {
            return Ok(Err(stopped()));
        }
        let requests = std::mem::take(&mut state.borrow_mut().requests);
        unanswered += requests.len();
        // As in Node, calls that the script did not await still run to their end.
        if unanswered == 0 {
            let rejection = state.borrow_mut().rejections.drain(..).next();
            return Ok(match (rejection, returned) {
                (Some(rejection), _) => Err(rejection.failure),
                (None, Some(value)) => Ok(value),
                (None, None) => Err(Failure::Stuck),
            });
        }
        let _ = link.pauses.send(Pause::Waiting(requests));
        let Ok(Answer { id, result }) = link.answers.recv() else { return Ok(Err(stopped())) };
        unanswered -= 1;
        match result {
            Ok(json) => settle.call::<_, ()>((id, true, json))?,
            Err(message) => settle.call::<_, ()>((id, false, message))?,
        }
    }
}

fn stopped() -> Failure {
    Failure::Stopped("its call is over".to_owned())
}

fn host_functions<'js>(
    ctx: &Ctx<'js>,
    state: &Rc<RefCell<State>>,
) -> rquickjs::Result<Object<'js>> {
    let host = Object::new(ctx.clone())?;
    let for_calls = state.clone();
    let call = move |name: String, input: String| {
        for_calls.borrow_mut().ask(name.len() + input.len(), Question::Call { name, input })
    };
    host.set("call", Function::new(ctx.clone(), call)?)?;

    let for_declarations = state.clone();
    let declare = move |query: String| {
        for_declarations.borrow_mut().ask(query.len(), Question::Declarations { query })
    };
    host.set("declare", Function::new(ctx.clone(), declare)?)?;

    let shared = state.borrow().shared.clone();
    let max_chars = state.borrow().limits.max_output_chars;
    let log = move |line: String| shared.log.lock().push(&line, max_chars);
    host.set("log", Function::new(ctx.clone(), log)?)?;
    Ok(host)
}

impl State {
    /// Queues a request and gives its id. Past a limit the script is stopped, and cannot catch that.
    fn ask(&mut self, bytes: usize, question: Question) -> usize {
        self.request_count += 1;
        self.request_bytes = self.request_bytes.saturating_add(bytes);
        if self.request_count > self.limits.max_calls {
            self.exceed(Failure::TooManyCalls(self.limits.max_calls));
        } else if self.request_bytes > self.limits.memory_bytes() {
            self.exceed(Failure::OutOfMemory(self.limits.memory_mb));
        } else {
            self.requests.push(Request { id: self.request_count, question });
        }
        self.request_count
    }

    fn exceed(&mut self, failure: Failure) {
        self.exceeded.get_or_insert(failure);
        self.shared.must_stop.store(true, Ordering::Relaxed);
    }
}

/// Describes a thrown value, with the line of the script that threw it.
fn thrown(value: Value<'_>, limits: Limits) -> Failure {
    let ctx = value.ctx().clone();
    // QuickJS throws null when it has no memory left for an error.
    if value.is_null() {
        return Failure::OutOfMemory(limits.memory_mb);
    }
    let description = match value.as_object() {
        Some(_) if !value.is_error() => ctx
            .json_stringify(&value)
            .and_then(|json| json.map_or(Ok(String::new()), |json| json.to_string())),
        _ => value.get::<Coerced<String>>().map(|text| text.0),
    };
    let line = value.as_exception().and_then(|error| script_line(&error.stack()?));
    // Reading the value may itself have thrown.
    ctx.catch();
    match (description, line) {
        (Ok(text), _) if text.starts_with("InternalError: out of memory") => {
            Failure::OutOfMemory(limits.memory_mb)
        }
        (Ok(text), Some(line)) => Failure::Threw(format!("line {line}: {text}")),
        (Ok(text), None) => Failure::Threw(text),
        (Err(_), _) => Failure::Threw("it threw a value that cannot be shown".to_owned()),
    }
}

/// Frames look like `at name (script:3:14)`, or `at script:3:14` for a syntax error.
fn script_line(stack: &str) -> Option<u32> {
    let mut places = stack.split(['(', ' ']).filter_map(|word| word.strip_prefix(SCRIPT_FILE));
    places.find_map(|place| place.split(':').nth(1)?.parse().ok())
}
