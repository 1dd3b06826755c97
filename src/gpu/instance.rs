//! The Vulkan loader, the instance, and the validation layer that tests run under.

use std::ffi::{CStr, c_void};
use std::sync::Arc;

use ash::{ext::debug_utils, khr::portability_enumeration, vk};
use parking_lot::Mutex;

use super::platform::Platform;
use crate::{Error, Result, process};

const VALIDATION_LAYER: &CStr = c"VK_LAYER_KHRONOS_validation";

/// The first message of the validation layer.
type Complaint = Mutex<Option<String>>;

pub(super) struct Instance {
    pub raw: ash::Instance,
    entry: ash::Entry,
    messenger: Option<vk::DebugUtilsMessengerEXT>,
    complaint: Arc<Complaint>,
}

impl Instance {
    /// Loads Vulkan. `VOXKILN_VALIDATE=1` adds the validation layer, as does `validate`.
    pub fn new(validate: bool) -> Result<Self> {
        let validate = validate || std::env::var_os("VOXKILN_VALIDATE").is_some_and(|v| v == "1");
        let (mut unloaded, mut unusable) = (Vec::new(), None);
        for path in Platform::CURRENT.loaders() {
            // SAFETY: a library of this name is a Vulkan loader, and `entry` outlives all it makes.
            match unsafe { ash::Entry::load_from(&path) }.map(|entry| Self::with(entry, validate)) {
                // A later one may have a driver, or the layer.
                Ok(Err(error @ Error::NoDevice(_))) => unusable = unusable.or(Some(error)),
                Ok(result) => return result,
                Err(error) => {
                    log::debug!("no Vulkan loader: {error}");
                    unloaded.push(path.display().to_string());
                }
            }
        }
        let (tried, advice) = (unloaded.join(", "), Platform::CURRENT.install_loader());
        Err(unusable
            .unwrap_or(Error::NoDevice(format!("no Vulkan loader (tried {tried}); {advice}"))))
    }

    fn with(entry: ash::Entry, validate: bool) -> Result<Self> {
        let (mut layers, mut extensions) = (Vec::new(), Vec::new());
        let mut flags = vk::InstanceCreateFlags::empty();
        // SAFETY: the call takes no handle.
        let offered = unsafe { entry.enumerate_instance_extension_properties(None) }?;
        if offers(&offered, portability_enumeration::NAME) {
            extensions.push(portability_enumeration::NAME.as_ptr());
            flags |= vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
        }
        let checks = [vk::ValidationFeatureEnableEXT::SYNCHRONIZATION_VALIDATION];
        let mut checks = vk::ValidationFeaturesEXT::default().enabled_validation_features(&checks);
        let application =
            vk::ApplicationInfo::default().engine_name(c"Voxkiln").api_version(vk::API_VERSION_1_2);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        if validate {
            layers.push(VALIDATION_LAYER.as_ptr());
            extensions.push(debug_utils::NAME.as_ptr());
            extensions.push(ash::ext::validation_features::NAME.as_ptr());
            info = info.push_next(&mut checks);
        }
        let info = info.flags(flags).enabled_layer_names(&layers);
        let info = info.enabled_extension_names(&extensions);

        // SAFETY: `info` and the names that it points to live through the call.
        let raw = unsafe { entry.create_instance(&info, None) }.map_err(|error| match error {
            vk::Result::ERROR_LAYER_NOT_PRESENT => Error::NoDevice(format!(
                "validation was asked for, but the Khronos validation layer is not installed ({})",
                Platform::CURRENT.install_validation()
            )),
            vk::Result::ERROR_OUT_OF_HOST_MEMORY => error.into(),
            _ => {
                let advice = Platform::CURRENT.install_driver();
                Error::NoDevice(format!("no Vulkan 1.2 driver ({error:?}); {advice}"))
            }
        })?;
        let mut instance = Self { raw, entry, messenger: None, complaint: Arc::default() };
        if validate {
            instance.listen()?;
        }
        process::pause().map(|()| instance)
    }

    /// Fails once the validation layer has said anything.
    pub fn check(&self) -> Result<()> {
        self.complaint.lock().clone().map_or(Ok(()), |message| Err(Error::Internal(message)))
    }

    pub fn validates(&self) -> bool {
        self.messenger.is_some()
    }

    /// Adds a message of our own to the validation layer's.
    pub fn complain(&self, message: String) {
        record(&self.complaint, message);
    }

    fn listen(&mut self) -> Result<()> {
        use vk::{
            DebugUtilsMessageSeverityFlagsEXT as Severity, DebugUtilsMessageTypeFlagsEXT as Type,
        };
        let info = vk::DebugUtilsMessengerCreateInfoEXT::default()
            .message_severity(Severity::WARNING | Severity::ERROR)
            .message_type(Type::VALIDATION | Type::PERFORMANCE)
            .pfn_user_callback(Some(hear))
            .user_data(Arc::as_ptr(&self.complaint).cast_mut().cast());
        let utils = debug_utils::Instance::new(&self.entry, &self.raw);
        // SAFETY: the extension is enabled, and `complaint` outlives the messenger.
        self.messenger = Some(unsafe { utils.create_debug_utils_messenger(&info, None) }?);
        Ok(())
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device owns its instance, so nothing else that was made from it is left.
        unsafe {
            if let Some(messenger) = self.messenger {
                let utils = debug_utils::Instance::new(&self.entry, &self.raw);
                utils.destroy_debug_utils_messenger(messenger, None);
            }
            self.raw.destroy_instance(None);
        }
    }
}

pub(super) fn offers(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

unsafe extern "system" fn hear(
    _: vk::DebugUtilsMessageSeverityFlagsEXT,
    _: vk::DebugUtilsMessageTypeFlagsEXT,
    data: *const vk::DebugUtilsMessengerCallbackDataEXT,
    complaint: *mut c_void,
) -> vk::Bool32 {
    // SAFETY: the layer passes valid data, and the pointer that `listen` gave it.
    let (message, complaint) =
        unsafe { ((*data).message_as_c_str(), &*complaint.cast::<Complaint>()) };
    record(complaint, message.unwrap_or_default().to_string_lossy().into_owned());
    vk::FALSE
}

fn record(complaint: &Complaint, message: String) {
    log::error!("validation: {message}");
    complaint.lock().get_or_insert(format!("validation: {message}"));
}
