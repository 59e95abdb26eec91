//! Reading a contract's `runtime`.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use url::Url;

use super::fields::Fields;
use super::{ContainerRuntime, LambdaRuntime, ProcessRuntime, ServiceProtocol, ServiceRuntime};
use crate::address::is_secure_address;
use crate::syntax::{Fault, Node, Report};

pub(super) const TYPES: &[&str] = &["process", "container", "lambda"];

pub(super) fn parse(
    fields: &Fields<'_>,
    protocol: ServiceProtocol,
    report: &mut Report<'_>,
) -> Result<ServiceRuntime, Fault> {
    let network = fields.read("network", Node::flag)?.unwrap_or(false);
    let mut expect_keys = |keys| report.unknown_keys(fields.node, &[&["type", "network"], keys]);
    let uses_socket = protocol == ServiceProtocol::Container;
    Ok(match fields.choice("type", TYPES)? {
        "process" => {
            expect_keys(&["command", "args", "env"]);
            ServiceRuntime::Process(ProcessRuntime {
                command: fields.text("command")?,
                args: fields.read("args", Node::texts)?.unwrap_or_default(),
                env: env(fields)?,
                network,
            })
        }
        "container" => {
            expect_keys(&["image", "ports", "env"]);
            let image = image(fields)?;
            let ports = ports(fields)?;
            if ports.is_empty() && !uses_socket {
                let hint = "list the port that it listens on, or set `protocol` to `container`";
                return Err(fields.missing("ports").hint(hint));
            }
            ServiceRuntime::Container(ContainerRuntime { image, ports, env: env(fields)?, network })
        }
        _ if uses_socket => {
            let fault = fields.fault(
                "type",
                "is `lambda`, but `protocol` is `container`, a socket on this machine",
            );
            return Err(fault.hint("set `protocol` to `https`"));
        }
        _ => {
            expect_keys(&["url"]);
            ServiceRuntime::Lambda(LambdaRuntime { url: url(fields)? })
        }
    })
}

fn env(fields: &Fields<'_>) -> Result<BTreeMap<String, String>, Fault> {
    let env = fields.read("env", Node::text_map)?;
    let is_bad_name = |name: &String| name.is_empty() || name.contains(['=', '\0']);
    if env.keys().any(is_bad_name) {
        Err(fields.fault("env", "has a name that is empty or holds `=`"))
    } else {
        Ok(env)
    }
}

fn image(fields: &Fields<'_>) -> Result<String, Fault> {
    super::image::qualified(&fields.text("image")?).ok_or_else(|| {
        let hint = "write it in lower case, such as `registry.example/team/weather:1.0` or `localhost/weather`";
        fields.fault("image", "must be the name of an image").hint(hint)
    })
}

fn ports(fields: &Fields<'_>) -> Result<Vec<u16>, Fault> {
    let port = |item: &Node| {
        let number = item
            .as_text()
            .and_then(|text| text.trim().trim_end_matches("/tcp").parse::<NonZeroU16>().ok());
        number.map(u16::from).ok_or_else(|| {
            let fault = fields.fault("ports", "must list numbers from 1 to 65535");
            fault.hint(
                "give only the port inside the container; the one outside is chosen at random",
            )
        })
    };
    fields.node.get("ports").map_or(&[][..], Node::one_or_many).iter().map(port).collect()
}

fn url(fields: &Fields<'_>) -> Result<String, Fault> {
    let written = fields.text("url")?;
    let is_allowed =
        |url: Url| is_secure_address(&url) && url.username().is_empty() && url.password().is_none();
    if Url::parse(&written).is_ok_and(is_allowed) {
        Ok(written)
    } else {
        Err(fields.fault("url", "must be HTTPS, or HTTP on loopback, with no user name"))
    }
}
