//! The part of `fs.constants` that the operating system defines.

use crate::engine::native::{Js, ObjectBuilder, Result};

pub fn constants<'s>(js: &mut Js<'s, '_>) -> Result<ObjectBuilder<'s>> {
    macro_rules! named {
        ($($name:ident)*) => { [$((stringify!($name), i64::from(libc::$name))),*] };
    }
    let constants = named! {
        O_RDONLY O_WRONLY O_RDWR O_CREAT O_EXCL O_NOCTTY O_TRUNC O_APPEND O_DIRECTORY O_NOATIME
        O_NOFOLLOW O_SYNC O_DSYNC O_DIRECT O_NONBLOCK
        S_IFMT S_IFREG S_IFDIR S_IFCHR S_IFBLK S_IFIFO S_IFLNK S_IFSOCK
        S_IRWXU S_IRUSR S_IWUSR S_IXUSR S_IRWXG S_IRGRP S_IWGRP S_IXGRP S_IRWXO S_IROTH S_IWOTH S_IXOTH
        F_OK R_OK W_OK X_OK
    };
    constants
        .into_iter()
        .try_fold(ObjectBuilder::new(js), |record, (name, value)| record.with(js, name, value))
}
