//! Structs that grow at the end: options, infos and reports. The host says how long its own are, and
//! only that many bytes are read or written.
//!
//! In a member that is added, zero must mean what a library without it does: an older library takes
//! options whose unknown members are zero, and sets those of a report to zero.

use crate::Result;
use crate::error::require;

/// No struct of ours will grow past this, so a larger size was not set by an initialiser.
const LARGEST_STRUCT: usize = 4096;

/// A struct of numbers and pointers, in which any bits are valid. [`versions`] implements it.
pub(super) trait Versioned: Sized {
    /// Its size in each header so far.
    const SIZES: &[usize];

    /// Whether one of those headers has this size, or a later one could.
    fn can_have(size: usize) -> bool {
        let is_later = (size_of::<Self>()..=LARGEST_STRUCT).contains(&size);
        Self::SIZES.contains(&size) || is_later && size.is_multiple_of(align_of::<Self>())
    }
}

/// Names a struct's last member in each header so far, the oldest first.
///
/// It does not compile unless the newest ends the struct. Padding there would let the next member in
/// without a change of size, so members of four bytes come in pairs.
macro_rules! versions {
    ($name:ty: $($last:ident),+) => {
        impl $crate::ffi::versioned::Versioned for $name {
            const SIZES: &[usize] = &[$(
                std::mem::offset_of!($name, $last)
                    + $crate::ffi::versioned::size_of_member(|whole: &$name| &whole.$last)
            ),+];
        }
        #[cfg(target_pointer_width = "64")]
        const _: () = assert!(
            *<$name as $crate::ffi::versioned::Versioned>::SIZES.last().unwrap()
                == size_of::<$name>(),
            "add the new last member to `versions!`, and leave no padding after it"
        );
    };
}
pub(super) use versions;

pub(super) const fn size_of_member<Whole, Member>(_: fn(&Whole) -> &Member) -> usize {
    size_of::<Member>()
}

/// An option struct. Its first member is its size.
pub(super) trait Options: Versioned + Copy {
    fn defaults() -> Self;
}

/// A host's options, with defaults for null and for members that are newer than the host.
///
/// # Safety
/// `options` is null, or readable for as many bytes as its first member says.
pub(super) unsafe fn read_options<T: Options>(options: *const T) -> Result<T> {
    let mut read = T::defaults();
    if options.is_null() {
        return Ok(read);
    }
    // SAFETY: the size comes first.
    let size = unsafe { options.cast::<usize>().read_unaligned() };
    require!(
        T::can_have(size),
        "options: struct_size {size} is not that of any version; call the initialiser first"
    );
    let known = size.min(size_of::<T>());
    // SAFETY: both have `known` bytes, and any bits are valid for a struct of numbers and pointers.
    let newer = unsafe {
        options.cast::<u8>().copy_to_nonoverlapping((&raw mut read).cast(), known);
        std::slice::from_raw_parts(options.cast::<u8>().add(known), size - known)
    };
    require!(
        newer.iter().all(|&byte| byte == 0),
        "options: they set a member that this version of the library lacks"
    );
    Ok(read)
}

/// Fills a host's options with the defaults.
///
/// # Safety
/// `options` is null, or writable for `size` bytes.
pub(super) unsafe fn init_options<T: Options>(options: *mut T, size: usize) -> Result<()> {
    // SAFETY: the caller vouches for the bytes, of which the first hold the size.
    unsafe {
        put_struct(options, size, "options", || Ok(T::defaults()))?;
        options.cast::<usize>().write_unaligned(size);
    }
    Ok(())
}

/// Replaces a host's options with what `change` makes of them.
///
/// # Safety
/// As for [`read_options`], and the bytes are writable.
pub(super) unsafe fn change_options<T: Options>(
    options: *mut T,
    change: impl FnOnce(T) -> Result<T>,
) -> Result<()> {
    require!(!options.is_null(), "options is null");
    // SAFETY: the caller vouches for the bytes, of which the first hold the size.
    unsafe {
        let (read, size) = (read_options(options)?, options.cast::<usize>().read_unaligned());
        put_struct(options, size, "options", || change(read))
    }
}

/// Writes what `make` returns to a host's struct, which is checked before any work is done. A
/// shorter one gets the members that it has, and the rest of a longer one becomes zero.
///
/// # Safety
/// `place` is null, or writable for `size` bytes.
pub(super) unsafe fn put_struct<T: Versioned>(
    place: *mut T,
    size: usize,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> Result<()> {
    require!(!place.is_null(), "{name} is null");
    require!(T::can_have(size), "size: {size} is not that of {name} in any version");
    let (value, known) = (make()?, size.min(size_of::<T>()));
    // SAFETY: the caller vouches for `size` bytes, and the value has `known` of them.
    unsafe {
        place.cast::<u8>().copy_from_nonoverlapping((&raw const value).cast(), known);
        place.cast::<u8>().add(known).write_bytes(0, size - known);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// It has grown twice, by two members and then by one.
    #[repr(C)]
    #[derive(Clone, Copy)]
    struct Grown {
        struct_size: usize,
        members: [usize; 1],
        added: [usize; 2],
        newest: [usize; 1],
    }
    versions!(Grown: members, added, newest);

    impl Options for Grown {
        fn defaults() -> Self {
            Self { struct_size: 0, members: [1], added: [2, 3], newest: [4] }
        }
    }

    const WORD: usize = size_of::<usize>();
    /// What a host has in its memory before a call.
    const X: usize = usize::MAX;

    fn initialised(bytes: usize) -> Option<[usize; 7]> {
        let mut host = [X; 7];
        // SAFETY: no size that is accepted here is past the array's.
        let result = unsafe { init_options(host.as_mut_ptr().cast::<Grown>(), bytes) };
        assert!(result.is_ok() || host == [X; 7]);
        result.ok().map(|()| host)
    }

    fn read(host: [usize; 7]) -> Option<[usize; 4]> {
        // SAFETY: as above.
        let options = unsafe { read_options(host.as_ptr().cast::<Grown>()) }.ok()?;
        Some([options.members[0], options.added[0], options.added[1], options.newest[0]])
    }

    #[test]
    fn only_the_hosts_own_bytes_are_written() {
        assert_eq!(initialised(2 * WORD), Some([2 * WORD, 1, X, X, X, X, X]));
        assert_eq!(initialised(4 * WORD), Some([4 * WORD, 1, 2, 3, X, X, X]));
        assert_eq!(initialised(5 * WORD), Some([5 * WORD, 1, 2, 3, 4, X, X]));
        assert_eq!(initialised(6 * WORD), Some([6 * WORD, 1, 2, 3, 4, 0, X]));
    }

    #[test]
    fn members_that_the_host_lacks_have_their_defaults() {
        assert_eq!(read([2 * WORD, 9, X, X, X, X, X]), Some([9, 2, 3, 4]));
        assert_eq!(read([4 * WORD, 9, 8, 7, X, X, X]), Some([9, 8, 7, 4]));
    }

    #[test]
    fn members_that_the_library_lacks_must_be_zero() {
        assert_eq!(read([6 * WORD, 9, 8, 7, 6, 0, X]), Some([9, 8, 7, 6]));
        assert_eq!(read([6 * WORD, 9, 8, 7, 6, 5, X]), None);
    }

    #[test]
    fn a_change_keeps_an_older_hosts_size() {
        let mut host = [2 * WORD, 9, X];
        let change = |read: Grown| Ok(Grown { members: read.newest, ..read });
        // SAFETY: the array has the bytes that its first word says.
        unsafe { change_options(host.as_mut_ptr().cast(), change) }.unwrap();
        assert_eq!(host, [2 * WORD, 4, X]);
    }

    #[test]
    fn a_size_that_no_header_has_is_refused() {
        for bytes in [0, WORD, 2 * WORD + 1, 3 * WORD, 5 * WORD + 1, LARGEST_STRUCT + WORD] {
            assert_eq!((initialised(bytes), read([bytes, 0, 0, 0, 0, 0, 0])), (None, None));
        }
    }
}
