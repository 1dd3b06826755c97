//! Where each operating system keeps Vulkan, and what its users must install.

use std::path::{Path, PathBuf};

const LINUX_LOADER: &str = "libvulkan.so.1";
const MACOS_LOADER: &str = "libvulkan.1.dylib";
/// An application may bundle the loader under this name alone.
const MACOS_UNVERSIONED_LOADER: &str = "libvulkan.dylib";
/// It has a loader's entry point, and so works without one.
const MOLTENVK: &str = "libMoltenVK.dylib";
/// Homebrew's on Apple silicon; Homebrew's on Intel, and the Vulkan SDK's installer's. macOS does
/// not search them for a library's name.
const MACOS_FOLDERS: [&str; 2] = ["/opt/homebrew/lib", "/usr/local/lib"];

#[derive(Clone, Copy)]
pub(super) enum Platform {
    /// And any other Unix.
    Linux,
    Windows,
    MacOs,
}

impl Platform {
    pub const CURRENT: Self = match (cfg!(windows), cfg!(target_vendor = "apple")) {
        (true, _) => Self::Windows,
        (_, true) => Self::MacOs,
        _ => Self::Linux,
    };

    /// The libraries to try for a Vulkan loader, in order. A bare name is left to the system's search.
    pub fn loaders(self) -> Vec<PathBuf> {
        let sdk = std::env::var_os("VULKAN_SDK").map(PathBuf::from);
        self.loaders_given(own_file().as_deref().and_then(Path::parent), sdk.as_deref())
    }

    /// `own` is this library's folder.
    fn loaders_given(self, own: Option<&Path>, sdk: Option<&Path>) -> Vec<PathBuf> {
        // A relative folder would move with the working directory.
        let [own, sdk] = [own, sdk].map(|folder| folder.filter(|folder| folder.has_root()));
        let places = match self {
            Self::Windows => vec![Some("vulkan-1.dll".into())],
            Self::Linux => vec![Some(LINUX_LOADER.into()), own.map(|own| own.join(LINUX_LOADER))],
            Self::MacOs => {
                let packaged = [MACOS_LOADER, MOLTENVK].map(|name| Some(own?.join(name)));
                let installed = [MACOS_LOADER, MOLTENVK].into_iter().flat_map(|name| {
                    let first = [sdk.map(|sdk| sdk.join("lib").join(name)), Some(name.into())];
                    first.into_iter().chain(MACOS_FOLDERS.map(|it| Some(Path::new(it).join(name))))
                });
                let bundled = Some(MACOS_UNVERSIONED_LOADER.into());
                packaged.into_iter().chain([bundled]).chain(installed).collect()
            }
        };
        places.into_iter().flatten().collect()
    }

    pub fn install_loader(self) -> &'static str {
        match self {
            Self::Linux => "install one (Debian and Ubuntu: libvulkan1)",
            Self::Windows | Self::MacOs => self.install_driver(),
        }
    }

    pub fn install_driver(self) -> &'static str {
        match self {
            Self::Linux => {
                "install your GPU's Vulkan driver, or Mesa's lavapipe to run on the CPU (Debian \
                 and Ubuntu: mesa-vulkan-drivers)"
            }
            Self::Windows => {
                "install the latest driver from your GPU's maker (NVIDIA, AMD or Intel), which \
                 includes Vulkan"
            }
            Self::MacOs => {
                "install MoltenVK 1.3 or later, with Homebrew (brew install molten-vk) or with \
                 LunarG's Vulkan SDK"
            }
        }
    }

    pub fn install_validation(self) -> &'static str {
        match self {
            Self::Linux => "Debian and Ubuntu: vulkan-validationlayers",
            Self::Windows | Self::MacOs => "it comes with LunarG's Vulkan SDK",
        }
    }
}

/// The file that this code was loaded from.
#[cfg(unix)]
fn own_file() -> Option<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: zeros are null pointers. `dladdr` takes any address, and the name that it gives lives
    // as long as this library is loaded.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(own_file as *const _, &mut info) != 0;
        (is_found && !info.dli_fname.is_null()).then(|| CStr::from_ptr(info.dli_fname))?
    };
    Some(OsStr::from_bytes(name.to_bytes()).into())
}

#[cfg(not(unix))]
fn own_file() -> Option<PathBuf> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn macos_tries_the_package_and_then_every_loader_before_a_bare_driver() {
        let expected = [
            "/package/libvulkan.1.dylib",
            "/package/libMoltenVK.dylib",
            "libvulkan.dylib",
            "/sdk/lib/libvulkan.1.dylib",
            "libvulkan.1.dylib",
            "/opt/homebrew/lib/libvulkan.1.dylib",
            "/usr/local/lib/libvulkan.1.dylib",
            "/sdk/lib/libMoltenVK.dylib",
            "libMoltenVK.dylib",
            "/opt/homebrew/lib/libMoltenVK.dylib",
            "/usr/local/lib/libMoltenVK.dylib",
        ];
        let found = Platform::MacOs.loaders_given(Some("/package".as_ref()), Some("/sdk".as_ref()));
        assert_eq!(found, expected.map(PathBuf::from));
    }

    #[test]
    fn a_relative_or_empty_folder_is_not_searched() {
        let found = Platform::MacOs.loaders_given(Some("lib".as_ref()), Some("".as_ref()));
        assert_eq!(found, Platform::MacOs.loaders_given(None, None));
    }

    #[test]
    fn advice_names_what_the_system_has() {
        let words = ["Debian", "NVIDIA", "brew"];
        for (platform, own) in
            [Platform::Linux, Platform::Windows, Platform::MacOs].iter().zip(words)
        {
            for advice in [platform.install_loader(), platform.install_driver()] {
                assert!(
                    words.iter().all(|&word| advice.contains(word) == (word == own)),
                    "{advice}"
                );
            }
        }
    }
}
