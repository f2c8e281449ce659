//! The key `services`, which a wrangler file and the operator's settings share.

use std::sync::Arc;

use super::document::Node;
use crate::dispatch::ServiceBinding;
use crate::permissions::Permissions;
use crate::spanned::ParseResult;

pub const SERVICE_KEYS: [&str; 4] = ["binding", "service", "entrypoint", "props"];

const MAX_BINDINGS: usize = 1000;
const MAX_NAME_BYTES: usize = 255;
const MAX_PROPS_BYTES: usize = 16 << 10;

pub fn read_services(list: &Node) -> ParseResult<Vec<Arc<ServiceBinding>>> {
    let mut bindings = Vec::<Arc<ServiceBinding>>::new();
    for table in list.items()? {
        // Wrangler deploys each environment of a Worker under a name of its own.
        let environment = table.get("environment").map(name).transpose()?;
        let suffix = environment.filter(|name| name != "production").map(|name| format!("-{name}"));
        let binding = ServiceBinding {
            name: name(table.required("binding")?)?,
            service: name(table.required("service")?)? + &suffix.unwrap_or_default(),
            entrypoint: table.get("entrypoint").map(name).transpose()?.filter(|name| name != "default"),
            props: table.get("props").map(props).transpose()?,
        };
        if bindings.iter().any(|earlier| earlier.name == binding.name) {
            return Err(table.mistake(format_args!("`services` has the binding {:?} twice", binding.name)));
        }
        if bindings.len() == MAX_BINDINGS {
            return Err(table.mistake(format_args!("`services` may have {MAX_BINDINGS} bindings")));
        }
        bindings.push(binding.into());
    }
    Ok(bindings)
}

/// The operator's bindings, and those of the wrangler file whose names the operator has not used.
pub fn merge(operators: &[Arc<ServiceBinding>], own: Vec<Arc<ServiceBinding>>) -> Vec<Arc<ServiceBinding>> {
    let own = own.into_iter().filter(|own| operators.iter().all(|other| other.name != own.name));
    operators.iter().cloned().chain(own).collect()
}

/// A warning if any binding leads to a tenant that the app may not call.
pub fn permission_warning(bindings: &[Arc<ServiceBinding>], permissions: &Permissions) -> Option<String> {
    let refused = bindings.iter().filter(|binding| !permissions.call.contains(&binding.service));
    let refused: Vec<_> = refused.take(20).map(|it| format!("{:?} (env.{})", it.service, it.name)).collect();
    (!refused.is_empty())
        .then(|| format!("calls throw, since the setting `permissions.call` lacks {}", refused.join(", ")))
}

fn name(entry: &Node) -> ParseResult<String> {
    match entry.text()? {
        name if (1..=MAX_NAME_BYTES).contains(&name.len()) => Ok(name.into()),
        _ => Err(entry.must_be(format_args!("a name of 1 to {MAX_NAME_BYTES} bytes"))),
    }
}

fn props(entry: &Node) -> ParseResult<String> {
    entry.entries()?;
    let json = Some(entry.to_json().to_string()).filter(|json| json.len() <= MAX_PROPS_BYTES);
    json.ok_or_else(|| entry.must_be(format_args!("at most {} KiB as JSON", MAX_PROPS_BYTES >> 10)))
}
