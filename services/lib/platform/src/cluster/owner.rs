//! Who runs the server. PostgreSQL refuses to run as root, so root lends it an unprivileged user.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::{User, geteuid};

pub(super) struct Owner {
    /// `None` when it is the user who runs refold.
    lent: Option<User>,
}

impl Owner {
    pub fn choose() -> io::Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self { lent: None });
        }
        let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok().flatten());
        let user =
            user.ok_or_else(|| io::Error::other("root needs a user `postgres` or `nobody` to run PostgreSQL"))?;
        Ok(Self { lent: Some(user) })
    }

    /// Makes a folder that only the owner can enter, or checks that the one there is such.
    pub fn private_folder(&self, path: &Path) -> io::Result<()> {
        let uid = self.lent.as_ref().map_or(geteuid(), |user| user.uid).as_raw();
        match DirBuilder::new().mode(0o700).create(path) {
            Ok(()) => lchown(path, Some(uid), self.lent.as_ref().map(|user| user.gid.as_raw())),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let found = fs::symlink_metadata(path)?;
                let is_private = found.is_dir() && found.uid() == uid && found.mode() & 0o077 == 0;
                if is_private {
                    Ok(())
                } else {
                    Err(io::Error::other("it belongs to another user, or is open to others"))
                }
            }
            Err(error) => Err(error),
        }
    }

    /// A PostgreSQL program, run as the owner on the data folder. Keep the file open until it has started.
    pub fn command(&self, program: &Path, data: &Path) -> io::Result<(Command, Option<File>)> {
        let mut command = self.plain_command(program);
        let mut probe = self.plain_command(program);
        if self.lent.is_none() || probe.arg("--version").current_dir(data).output().is_ok() {
            command.arg("-D").arg(data);
            return Ok((command, None));
        }
        // The folder lies under one that is closed to the owner, such as /root. An inherited handle is a way in
        // that opens nothing else.
        let way_in = File::open(data)?;
        fcntl(&way_in, FcntlArg::F_SETFD(FdFlag::empty()))?;
        command.arg("-D").arg(format!("/proc/self/fd/{}", way_in.as_raw_fd()));
        Ok((command, Some(way_in)))
    }

    fn plain_command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir("/").env("LC_ALL", "C").stdin(Stdio::null());
        if let Some(user) = &self.lent {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        command
    }
}
