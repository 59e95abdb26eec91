//! Scripts in a host: what they can do, what stops them, and what the router sees of them.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use plugwright::code_mode::RUN_CODE;
use plugwright::registry::*;
use plugwright::turn::{CallEvent, CallResult, CallStatus, ThreadManager, ToolCall, ToolRouter};
use serde_json::{Value, json};
use tokio::sync::Barrier;
use tokio::sync::mpsc::unbounded_channel;

/// Answers a tool event with the outcome that the call's own `hook` argument names.
struct Hooks;

#[async_trait]
impl Interceptor for Hooks {
    async fn intercept(
        &self,
        _: &ExtensionContext,
        event: &HookEvent,
    ) -> Result<HookOutcome, Diagnostic> {
        let mut outcome = HookOutcome::default();
        let wanted = event.fields.get("tool_input").and_then(|input| input["hook"].as_str());
        match (event.name.as_str(), wanted) {
            ("PreToolUse", Some("deny")) => {
                outcome = HookOutcome::decided(Decision::Deny, "not that")
            }
            ("PreToolUse", Some("stop")) => outcome.stop_reason = Some("enough".to_owned()),
            ("PostToolUse", Some("redact")) => outcome.updated_output = Some(json!("withheld")),
            ("PostToolUse", Some("object")) => {
                outcome = HookOutcome::decided(Decision::Deny, "odd")
            }
            ("PostToolUse", Some("remark")) => {
                outcome.additional_context.push("for the model".to_owned());
                outcome.system_messages.push("for the user".to_owned());
            }
            _ => {}
        }
        Ok(outcome)
    }
}

#[async_trait]
impl ApprovalContributor for Hooks {
    async fn review(&self, _: &ExtensionContext, request: &ApprovalRequest) -> Option<Approval> {
        let is_small = request.input["sum"] == 1;
        Some(if is_small { Approval::Once } else { Approval::Denied("too much".to_owned()) })
    }
}

fn tool<Work>(name: &str, work: impl Fn(Value) -> Work + Send + Sync + 'static) -> Tool
where
    Work: Future<Output = ToolOutput> + Send + 'static,
{
    Tool::new(name, name, json!({ "type": "object" }), move |_, input| {
        let work = work(input);
        async { Ok(work.await) }
    })
}

fn echo(name: &str) -> Tool {
    tool(name, async |input: Value| ToolOutput::text(input.to_string()))
}

/// A step with these limits, `more`, and the tools `echo`, `reply`, `pay` and `hang`.
async fn router(limits: Value, more: Vec<Tool>) -> ToolRouter {
    let mut tools = vec![
        echo("echo"),
        tool("reply", async |output| serde_json::from_value(output).unwrap()),
        echo("pay").needing_approval(),
        tool("hang", |_| std::future::pending()),
    ];
    tools.extend(more);
    let mut config = json!({ "features": { "code_mode": true }, "code_mode": limits });
    // No test but the one of this limit may depend on the machine's speed.
    if config["code_mode"]["compute_sec"].is_null() {
        config["code_mode"]["compute_sec"] = 500.into();
    }
    let mut builder = ExtensionRegistryBuilder::new();
    builder.add_config(Arc::new(config)).add_tools(Arc::<[Tool]>::from(tools));
    builder.add::<dyn Interceptor>(Arc::new(Hooks)).add_approval(Hooks);
    plugwright::code_mode::install(&mut builder);
    ThreadManager::new(builder.build()).start(ThreadSettings::new("t")).await.router().await
}

async fn run(router: &ToolRouter, code: &str) -> CallResult {
    router.route(ToolCall::new(RUN_CODE, json!({ "code": code })).with_id("outer")).await
}

/// Each script succeeds with exactly this text.
async fn assert_gives(router: &ToolRouter, cases: &[(&str, &str)]) {
    for (code, expected) in cases {
        let result = run(router, code).await;
        assert_eq!(
            (result.status, &*result.output.to_text()),
            (CallStatus::Completed, *expected),
            "{code}"
        );
    }
}

/// Each script fails with a text that has this part.
async fn assert_fails(router: &ToolRouter, cases: &[(&str, &str)]) {
    for (code, part) in cases {
        let result = run(router, code).await;
        let text = result.output.to_text();
        assert!(result.status == CallStatus::Failed && text.contains(part), "{code}: {text}");
    }
}

/// The ids and names of the calls that get as far as their tools.
fn record_runs(router: &ToolRouter) -> Arc<Mutex<Vec<String>>> {
    let runs = Arc::new(Mutex::new(Vec::new()));
    let recorded = runs.clone();
    router.on_call(move |event| {
        if let CallEvent::Running(call) = event {
            recorded.lock().unwrap().push(format!("{} {}", call.id.as_ref().unwrap(), call.name));
        }
    });
    runs
}

#[tokio::test]
async fn a_script_gives_its_log_and_what_it_returns() {
    let cases = [
        ("return 1 + 1 // two", "2"),
        ("\u{feff}const a = 'text';\r\nreturn a", "text"),
        (
            "console.log('a', { b: [1] }, null); console.error(undefined); return {}",
            "a {\"b\":[1]} null\nundefined\n{}",
        ),
        (
            "return [new Map([['a', 1n]]), new Set([2]), new Error('no')]",
            r#"[{"a":"1"},[2],"Error: no"]"#,
        ),
        ("return '😀'.slice(0, 1)", "\u{fffd}"),
        ("async () => 1", "The script gave no output. Use `return` or `console.log`."),
        ("return (await tools.echo({ n: 20 })).n + 1", "21"),
        ("return tools.echo()", "{}"),
        ("```js\nreturn `a`\n```\n", "a"),
        ("return '\0'.length", "1"),
        ("return (await tools.reply({ structuredContent: { n: 3 } })).n", "3"),
        ("return typeof await tools.reply({ content: [{ type: 'text', text: '12' }] })", "string"),
        ("return (await tools.reply({ content: [{ type: 'image', data: 'AA' }] }))[0].data", "AA"),
        ("return Object.keys(tools)", r#"["echo","hang","pay","reply"]"#),
        ("globalThis.kept = 1; return kept", "1"),
        ("return typeof kept", "undefined"),
    ];
    assert_gives(&router(json!({}), Vec::new()).await, &cases).await;
}

#[tokio::test]
async fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("let a = 1;\nlet b = ;", "line 2: SyntaxError"),
        ("console.log('before');\n\nnull.a", "before\nThe script failed: line 3: TypeError"),
        (
            "\nawait tools.ecko({})",
            "line 2: ToolError: There is no tool `ecko`. Did you mean `echo`?",
        ),
        ("await tools.echo('text')", "must be a JSON object"),
        ("await tools.echo(() => 1)", "are not JSON"),
        ("await tools.run_code({ code: '1' })", "There is no tool `run_code`"),
        ("throw { code: 7 }", r#"{"code":7}"#),
        ("const a = {}; a.a = a; return a", "circular"),
        ("await tools.echo(); await tools.echo(); oops", "Calls that it had begun: 2 of `echo`"),
        (
            "[1].forEach(async () => { await tools.echo(); oops }); return 1",
            "did not await: line 1: ReferenceError",
        ),
    ];
    assert_fails(&router(json!({}), Vec::new()).await, &cases).await;
}

#[tokio::test]
async fn a_script_has_no_files_network_or_clock() {
    let router = router(json!({}), Vec::new()).await;
    let not_classes = "return Object.getOwnPropertyNames(globalThis).filter(name => /^[a-z]/.test(name)).sort().join(' ')";
    let globals = "atob btoa console declarations decodeURI decodeURIComponent encodeURI \
        encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt \
        queueMicrotask tools undefined unescape";
    let cases = [
        (not_classes, globals),
        ("return typeof Temporal + typeof Atomics", "undefinedundefined"),
        ("return new Date('2030-01-31T00:00Z') - Date.UTC(2030, 0, 30)", "86400000"),
        (
            "return [new Date(0), new Date(0) instanceof Date]",
            r#"["1970-01-01T00:00:00.000Z",true]"#,
        ),
    ];
    assert_gives(&router, &cases).await;
    let cases = [
        ("Date.now()", "no clock"),
        ("Date()", "no clock"),
        ("new Date()", "no clock"),
        ("new (new Date(0).constructor)()", "no clock"),
        ("await import('qjs:os')", "could not load module"),
    ];
    assert_fails(&router, &cases).await;
}

#[tokio::test]
async fn each_limit_ends_the_script_and_names_its_setting() {
    for (limits, code, part) in [
        (json!({ "compute_sec": 0.05 }), "for (;;) {}", "computed for more than 50ms"),
        (
            json!({ "compute_sec": 0.05, "max_calls": 1_000_000_000 }),
            "for (;;) await tools.echo()",
            "compute_sec",
        ),
        (json!({ "timeout_sec": 0.05 }), "await tools.hang()", "did not finish within 50ms"),
        (json!({}), "await new Promise(() => {})", "nothing will settle"),
        (json!({}), "await tools.echo(); await new Promise(() => {})", "nothing will settle"),
        (json!({ "memory_mb": 4 }), "const a = []; for (;;) a.push({ a })", "more than 4 MiB"),
        (json!({ "memory_mb": 0 }), "return new ArrayBuffer(1e9)", "more than 2 MiB"),
        (
            json!({ "memory_mb": 4 }),
            "const a = 'a'.repeat(3e5); for (;;) tools.echo({ a })",
            "more than 4 MiB",
        ),
        (json!({}), "const f = () => f() + 1; f()", "RangeError"),
        (json!({}), "JSON.parse('['.repeat(1e6))", "RangeError"),
        (
            json!({ "max_calls": 2 }),
            "for (;;) try { await tools.echo() } catch {}",
            "more than 2 calls (`code_mode.max_calls`).\nCalls that it had begun: 2 of",
        ),
        (json!({}), "for (;;) tools.echo()", "more than 100 calls"),
    ] {
        let router = router(limits, Vec::new()).await;
        assert_fails(&router, &[(code, part)]).await;
    }
}

#[tokio::test]
async fn output_is_cut_and_the_result_goes_before_the_log() {
    let cut = |count| format!("[{count} more characters are cut (`code_mode.max_output_chars`)]");
    let cases = [
        ("return 'é'.repeat(12)", &*format!("éééééééééé\n{}", cut(2))),
        (
            "for (let n = 0; n < 1000; n++) console.log('ab'); return 'result'",
            &*format!("ab\na\n{}\nresult", cut(2996)),
        ),
    ];
    assert_gives(&router(json!({ "max_output_chars": 10 }), Vec::new()).await, &cases).await;
}

#[tokio::test]
async fn every_call_passes_hooks_approval_and_its_time_out() {
    let mut slow = tool("slow", |_| std::future::pending());
    slow.timeout = Some(Duration::from_millis(1));
    let router = router(json!({}), vec![slow]).await;
    let runs = record_runs(&router);
    let cases = [
        (
            "await tools.echo({ hook: 'deny' }); await tools.echo()",
            "blocked the call of `echo`: not that",
        ),
        ("await tools.pay({ sum: 1 }); await tools.pay({ sum: 2 })", "was denied: too much"),
        ("await tools.slow()", "`slow` did not finish"),
    ];
    assert_fails(&router, &cases).await;
    let expected =
        ["outer run_code", "outer run_code", "outer.1 pay", "outer run_code", "outer.1 slow"];
    assert_eq!(*runs.lock().unwrap(), expected);
    let cases = [
        ("return tools.echo({ hook: 'redact', card: 4 })", "withheld"),
        (
            "try { await tools.echo({ hook: 'deny' }) } catch (error) { return error.name }",
            "ToolError",
        ),
        (
            "return (await tools.echo({ hook: 'object', n: 5 })).n",
            "5\nA hook objects to a result of `echo`: odd",
        ),
    ];
    assert_gives(&router, &cases).await;
}

#[tokio::test]
async fn a_script_can_neither_drop_a_hooks_remarks_nor_catch_its_stop() {
    let router = router(json!({}), Vec::new()).await;
    let result = run(&router, "for (const _ of [1, 2]) await tools.echo({ hook: 'remark' })").await;
    assert_eq!(result.system_messages, ["for the user"]);
    assert!(matches!(&result.fragments[..], [only] if only.text().contains("for the model")));

    let runs = record_runs(&router);
    let result =
        run(&router, "try { await tools.echo({ hook: 'stop' }) } finally { await tools.echo() }")
            .await;
    assert_eq!(
        (result.status, result.stop_reason.as_deref()),
        (CallStatus::Failed, Some("enough"))
    );
    assert_eq!(*runs.lock().unwrap(), ["outer run_code"]);
}

#[tokio::test]
async fn calls_run_side_by_side_and_to_their_end() {
    let barrier = Arc::new(Barrier::new(8));
    let meet = tool("meet", move |input: Value| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            ToolOutput::json(input)
        }
    });
    let router = router(json!({}), vec![meet]).await;
    let code = "const all = await Promise.all([...Array(24).keys()].map(n => tools.meet({ n })));
        return all.every((result, n) => result.n === n)";
    assert_gives(&router, &[(code, "true")]).await;
    assert_gives(&router, &[("tools.echo().then(() => console.log('late')); return 1", "late\n1")])
        .await;
}

#[tokio::test]
async fn cancelling_a_script_cancels_its_calls() {
    let (sender, mut holders) = unbounded_channel();
    let hold = tool("hold", move |_| {
        let (holder, released) = tokio::sync::oneshot::channel::<()>();
        sender.send(released).unwrap();
        async move {
            let _holder = holder;
            std::future::pending().await
        }
    });
    let router = router(json!({}), vec![hold]).await;
    let running = tokio::spawn(async move { run(&router, "await tools.hold()").await });
    let released = holders.recv().await.unwrap();
    running.abort();
    assert!(released.await.is_err());
}

#[tokio::test]
async fn a_script_has_the_tools_with_its_surface_and_their_declarations() {
    let of_server = |server: &str, name: &str, omitted: &[Surface]| {
        let mut tool = echo(name);
        tool.server = Some(server.to_owned());
        tool.surfaces = Surfaces::ALL.without(omitted.iter().copied());
        tool
    };
    let mut tides = of_server("sea-charts", "tides", &[Surface::Direct, Surface::Deferred]);
    tides.description = "Gives the high water of a harbour.".to_owned();
    tides.input_schema =
        Arc::new(json!({ "properties": { "port": { "type": "string" } }, "required": ["port"] }));
    Arc::make_mut(&mut tides.details)
        .insert("outputSchema".to_owned(), json!({ "type": "object" }));
    let more = vec![
        tides,
        of_server("sea-charts", "water", &[Surface::CodeMode]),
        of_server("a", "b-c_d", &[]),
        of_server("a", "b_c-d", &[]),
    ];
    let router = router(json!({}), more).await;
    assert_eq!(
        router.call("mcp__sea-charts__tides", json!({})).await.status,
        CallStatus::NotOffered
    );

    let declared = "declare const tools: {\n  /** Gives the high water of a harbour. */\n  \
        \"mcp__sea-charts__tides\"(input: { port: string }): Promise<{ [key: string]: unknown }>;\n};";
    let cases = [
        ("return declarations('high water')", declared),
        ("return declarations('sea_charts__tides')", declared),
        (
            "return declarations('zebra')",
            "// No tool matches. `Object.keys(tools)` lists them all.",
        ),
        ("return tools['mcp__sea-charts__tides']()", "{}"),
        ("return tools.sea_charts__tides()", "{}"),
    ];
    assert_gives(&router, &cases).await;
    let cases = [
        ("await tools['mcp__sea-charts__water']()", "no tool"),
        ("await tools.a__b_c_d()", "no tool"),
    ];
    assert_fails(&router, &cases).await;
}
