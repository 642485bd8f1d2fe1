//! What a hook can find out for the gate, from its payload, the transcript and the harness's settings.

use std::cell::OnceCell;
use std::env;
use std::path::Path;

use anyhow::Result;
use indexmap::IndexSet;

use crate::gate::{DoorView, LastMessage, SentCall, Uptake};
use crate::harness::settings::Places;
use crate::harness::{self, Dialect, HookCall, Payload, transcript};
use crate::registry::{LiveTools, OfferedTools, OtherTools, Registry};
use crate::store::{Home, folder_from_env};
use toolsplint_core::engine::Repaired;

pub(super) struct HookView<'a> {
    pub home: &'a Home,
    pub registry: &'a Registry,
    pub harness: &'a dyn Dialect,
    pub payload: &'a Payload<'a>,
    pub folder: &'a Path,
    pub live: OnceCell<LiveTools>,
}

impl DoorView for HookView<'_> {
    fn tools(&self) -> OfferedTools<'_> {
        // A plugin that sends schemas has them from the very list in which its harness looks a call up.
        let others = if self.payload.schemas.is_empty() { OtherTools::Any } else { OtherTools::None };
        OfferedTools {
            live: Some(self.live.get_or_init(|| self.live_tools())),
            others,
            ..OfferedTools::of(self.registry)
        }
    }

    fn session(&self) -> Option<&str> {
        self.payload.session()
    }

    fn last_message(&self, text: &str) -> LastMessage {
        self.harness.last_message(self.payload, text)
    }

    fn prompt_tokens(&self) -> Option<u64> {
        transcript::prompt_tokens(self.payload.transcript_path.as_deref()?, self.harness.about().usage_keys)
    }

    fn earlier_calls(&self) -> Option<Vec<(String, String)>> {
        let call = |earlier: &Payload<'_>| {
            earlier.call().map(|call| (call.name.into(), call.arguments.into())).unwrap_or_default()
        };
        Some(self.payload.earlier_calls.as_ref()?.iter().map(call).collect())
    }

    fn uptake(&self, sent: &SentCall<'_>, repaired: &Repaired) -> Uptake {
        self.harness.uptake(
            self.payload,
            &HookCall { id: "", name: sent.name.into(), arguments: sent.arguments.into() },
            repaired,
        )
    }

    fn is_guarded(&self, tool: &str) -> bool {
        self.find_guard(tool).unwrap_or_else(|error| {
            log::warn!("there may be another hook: {error:#}");
            true
        })
    }
}

impl HookView<'_> {
    fn live_tools(&self) -> LiveTools {
        let mut live = match &self.payload.transcript_path {
            Some(path) => self.harness.live_tools(self.home, path),
            None => LiveTools::new(),
        };
        for (name, schema) in &self.payload.schemas {
            live.insert(name.clone(), Some(schema.get().to_owned()));
        }
        for name in &self.payload.offered {
            live.entry(name.clone()).or_default();
        }
        live
    }

    fn find_guard(&self, tool: &str) -> Result<bool> {
        if self.payload.has_other_plugin {
            return Ok(true);
        }
        // A project's hooks stay in force when the model has moved to a folder outside it.
        let mut projects = IndexSet::from([self.folder.to_owned()]);
        // Harnesses that copy another's hooks set its variable too.
        projects
            .extend(harness::DIALECTS.iter().filter_map(|harness| folder_from_env(harness.about().project_variable?)));
        projects.extend(env::current_dir().ok());
        for project in projects {
            if self.harness.is_guarded(&Places::new(&project)?, tool)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
