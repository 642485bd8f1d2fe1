//! CodeBuddy and WorkBuddy, which differ only in their folders. Written from their documentation, and untested.

use anyhow::Result;

use super::guards::{self, HookSources};
use super::settings::{self, Places, Server};
use super::{About, Harness, HookReply, Payload, Rewrites, wire};
use crate::setup::{InstallFile, Installation};
use toolsplint_core::engine::Json;

pub struct Buddy {
    about: About,
    hooks: &'static str,
}

const ABOUT: About = About {
    name: "codebuddy",
    title: "CodeBuddy",
    program: "codebuddy",
    tools: include_str!("../../hooks/codebuddy/tools.toml"),
    folder: (".codebuddy", None),
    rewrites: Rewrites::WithNote,
    advice: &["This follows the harness's documentation and is untested. `toolsplint log` shows whether calls arrive."],
};

pub const CODEBUDDY: Buddy = Buddy { about: ABOUT, hooks: include_str!("../../hooks/codebuddy/settings.json") };
pub const WORKBUDDY: Buddy = Buddy {
    about: About { name: "workbuddy", title: "WorkBuddy", program: "workbuddy", folder: (".workbuddy", None), ..ABOUT },
    hooks: include_str!("../../hooks/workbuddy/settings.json"),
};

impl Harness for Buddy {
    fn about(&self) -> &About {
        &self.about
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.transcript_is_under(self.about.folder.0)
    }

    fn validates_first(&self, _: &str) -> bool {
        false
    }

    fn reply(&self, payload: &Payload<'_>, reply: &HookReply) -> Json {
        // Sources disagree on the field's name, and on whether `allow` skips a prompt, so it is not sent.
        wire::reply(payload, reply, |input| vec![("modifiedInput", input.clone()), ("updatedInput", input.clone())])
    }

    fn install_files(&self, places: &Places, for_project: bool) -> Installation {
        Installation::of(InstallFile::hooks(self.folder_for(places, for_project).join("settings.json"), self.hooks))
    }

    fn hook_sources(&self, places: &Places) -> Result<HookSources> {
        let mut folders = guards::in_project(places, &[self.about.folder.0]);
        folders.push(self.folder(places));
        let files =
            folders.iter().flat_map(|folder| ["settings.json", "settings.local.json"].map(|name| folder.join(name)));
        Ok(HookSources { files: files.collect(), plugins: Vec::new() })
    }

    fn can_be_run(&self) -> bool {
        false
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        let user = [".mcp.json", "mcp.json", "settings.json"].map(|name| self.folder(places).join(name));
        settings::servers(&user, &places.project_files(".mcp.json"), "mcpServers")
    }
}
