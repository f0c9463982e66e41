//! Where an export is written, such that an unfinished one cannot be taken for a whole one.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use refold_api::stream::CUT_LINE;
use tempfile::TempPath;

/// If it is dropped unfinished, its draft is removed. What cannot be taken back, as in a pipe, ends with [`CUT_LINE`].
pub struct Output {
    writer: BufWriter<Box<dyn Write>>,
    draft: Option<Draft>,
    is_finished: bool,
}

/// A file beside the target, which takes the target's name once it is whole.
struct Draft {
    path: TempPath,
    target: PathBuf,
}

impl Output {
    fn new(writer: impl Write + 'static, draft: Option<Draft>) -> Self {
        Self { writer: BufWriter::new(Box::new(writer)), draft, is_finished: false }
    }

    pub fn stdout() -> Self {
        Self::new(io::stdout(), None)
    }

    /// A device, a pipe or a link is written in place, and so is a file in a folder that takes no new ones.
    pub fn create(target: &Path) -> io::Result<Self> {
        let existing = fs::symlink_metadata(target).ok();
        let is_replaceable = existing.as_ref().is_none_or(|file| file.is_file() && !file.permissions().readonly());
        if is_replaceable
            && let Some(folder) = std::path::absolute(target)?.parent()
            && let Ok((file, path)) = create_draft(folder)
        {
            if let Some(existing) = existing {
                file.set_permissions(existing.permissions())?;
            }
            return Ok(Self::new(file, Some(Draft { path, target: target.into() })));
        }
        Ok(Self::new(File::create(target)?, None))
    }

    pub fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.writer.write_all(lines)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        if let Some(Draft { path, target }) = self.draft.take() {
            path.persist(target)?;
        }
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = self.write(CUT_LINE.as_bytes());
        }
    }
}

/// With the permissions of any new file: the umask narrows them.
fn create_draft(folder: &Path) -> io::Result<(File, TempPath)> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".refold-").suffix(".partial").permissions(Permissions::from_mode(0o666));
    Ok(builder.tempfile_in(folder)?.into_parts())
}
