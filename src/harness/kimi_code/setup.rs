//! What `install`, `doctor` and `learn` need of Kimi Code.

use anyhow::{Error, Result};

use super::{ABOUT, KimiCode};
use crate::harness::Setup;
use crate::harness::settings::{self, Places, Server};

const LONGEST_TOOL_NAME: usize = 64;

impl Setup for KimiCode {
    fn template(&self, _: bool) -> String {
        include_str!("../../../hooks/kimi-code/config.toml").to_owned()
    }

    fn servers(&self, places: &Places, errors: &mut Vec<Error>) -> Result<Vec<Server>> {
        let project = [places.root().join(".mcp.json"), ABOUT.folder_for(places, true).join("mcp.json")];
        settings::servers(&[ABOUT.folder(places).join("mcp.json")], &project, errors)
    }

    fn mcp_name(&self, server: &str, tool: &str) -> String {
        let name = format!("mcp__{}__{}", name_part(server), name_part(tool));
        if name.len() <= LONGEST_TOOL_NAME {
            return name;
        }
        // FNV-1a, which Kimi Code prints as a signed number.
        let hash = name.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        let hash = hash.cast_signed();
        let hash = format!("{:0>8}", format!("{}{:x}", if hash < 0 { "-" } else { "" }, hash.unsigned_abs()));
        format!("{}_{hash}", &name[..LONGEST_TOOL_NAME - hash.len() - 1])
    }
}

fn name_part(name: &str) -> String {
    let mut letters: Vec<char> = settings::sanitised(name, "-").chars().collect();
    letters.dedup_by(|next, previous| *next == '_' && *previous == '_');
    letters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::{KimiCode, Setup};

    #[test]
    fn mcp_tools_are_named_as_kimi_code_names_them() {
        assert_eq!(KimiCode.mcp_name("my-docs", "a._b"), "mcp__my-docs__a_b");
        assert_eq!(
            KimiCode.mcp_name("s", &"t".repeat(61)),
            "mcp__s__tttttttttttttttttttttttttttttttttttttttttttttt_-7eed39a8"
        );
        assert_eq!(
            KimiCode.mcp_name("s", &"t".repeat(60)),
            "mcp__s__ttttttttttttttttttttttttttttttttttttttttttttttt_38ad773c"
        );
    }
}
