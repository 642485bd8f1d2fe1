//! Qwen Code.

use anyhow::Result;

use super::settings::{self, Places, Server};
use super::{About, Harness, Payload, Rewrites};
use crate::setup::Piece;

pub struct QwenCode;

impl Harness for QwenCode {
    fn about(&self) -> &About {
        &About {
            name: "qwen-code",
            title: "Qwen Code",
            program: "qwen",
            tools: include_str!("../../hooks/qwen-code/tools.toml"),
            folder: (".qwen", None),
            // It documents `updatedInput`, and ignores it.
            rewrites: Rewrites::Never,
            advice: &[
                "A hook cannot rewrite a call there, only tell the model what to send. For repairs, use `toolsplint run qwen`.",
            ],
        }
    }

    fn recognises(&self, payload: &Payload<'_>) -> bool {
        payload.timestamp.is_some() && payload.turn_id.is_none()
    }

    fn validates_first(&self, _: &str) -> bool {
        true
    }

    fn pieces(&self, places: &Places, for_project: bool) -> Vec<Piece> {
        vec![Piece::hooks(
            self.folder_for(places, for_project).join("settings.json"),
            include_str!("../../hooks/qwen-code/settings.json"),
        )]
    }

    fn servers(&self, places: &Places) -> Vec<Result<Server>> {
        settings::plain_servers(self, places)
    }
}
