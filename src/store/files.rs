//! Reading text as people save it, and writing so that a crash leaves the old file or the new one.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::shown;

pub const BOM: &str = "\u{feff}";
const LARGEST: u64 = 64 << 20;

/// The text of a file with its byte-order mark, if any; `None` if there is no such file.
pub fn read_exact(path: &Path) -> Result<Option<String>> {
    let cannot = || format!("cannot read {}", shown(path));
    match fs::metadata(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        // A pipe or a device in a cloned project must not be able to hang the hook.
        Ok(about) if !about.is_file() => bail!("{}: it is not a regular file", cannot()),
        Ok(about) if about.len() > LARGEST => bail!("{}: it is over {} MB", cannot(), LARGEST >> 20),
        _ => {}
    }
    decode(fs::read(path).with_context(cannot)?).with_context(cannot).map(Some)
}

/// The text of a file without its byte-order mark; `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    Ok(read_exact(path)?.map(without_bom))
}

/// The text of a file that the user named, which may well be a pipe.
pub fn read_named(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(LARGEST).read_to_end(&mut bytes));
    let text = read.map_err(Into::into).and_then(|_| decode(bytes));
    text.map(without_bom).with_context(|| format!("cannot read {}", shown(path)))
}

pub fn without_bom(mut text: String) -> String {
    if text.starts_with(BOM) {
        text.drain(..BOM.len());
    }
    text
}

pub fn decode(bytes: Vec<u8>) -> Result<String> {
    if matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [_, 0, _, 0, ..] | [0, _, 0, _, ..]) {
        bail!("it is UTF-16; save it as UTF-8");
    }
    String::from_utf8(bytes).or_else(|error| {
        let line =
            1 + error.as_bytes()[..error.utf8_error().valid_up_to()].iter().filter(|byte| **byte == b'\n').count();
        bail!("line {line} is not UTF-8; save it as UTF-8")
    })
}

/// Replaces the file, or the one that it links to, in one step. It keeps its mode; a new file is the owner's alone.
pub fn write(path: &Path, text: &str) -> Result<()> {
    write_like(path, text, path)
}

/// The same, with the mode of `model`.
pub fn write_like(path: &Path, text: &str, model: &Path) -> Result<()> {
    let target = link_target(path);
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let attempt = || -> io::Result<()> {
        fs::create_dir_all(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        if let Ok(about) = fs::metadata(model) {
            file.as_file().set_permissions(about.permissions())?;
        }
        file.as_file().sync_all()?;
        file.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    attempt().with_context(|| format!("cannot write {}", shown(path)))
}

/// Replaces a file that can be made again, without waiting for the disk.
pub fn write_scratch(path: &Path, text: &str) -> Result<()> {
    let temporary = path.with_extension(std::process::id().to_string());
    let file = open_private(&temporary, File::options().write(true).truncate(true));
    let written = file.and_then(|mut file| file.write_all(text.as_bytes())).and_then(|()| fs::rename(&temporary, path));
    written.with_context(|| format!("cannot write {}", shown(path)))
}

/// Where a chain of links ends, whether or not a file is there yet.
fn link_target(path: &Path) -> PathBuf {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), next).take(40).last().unwrap_or_default()
}

/// Opens one of our own files, creating it and its folder for the owner alone.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
        options.mode(0o600);
        folders.mode(0o700);
    }
    match (options.create(true).open(path), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            folders.recursive(true).create(folder)?;
            options.open(path)
        }
        (opened, _) => opened,
    }
}

/// The line, from 1, that holds a byte offset.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}
