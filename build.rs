//! Compiles each shader to SPIR-V, and writes the Rust type through which it is dispatched.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

#[path = "codegen/bindings.rs"]
mod bindings;
#[path = "codegen/reflect.rs"]
mod reflect;

const SHADERS: &str = "shaders";
/// A shader that includes this also gets a variant for devices with 64-bit integers.
const USES_INT64: &str = "common/pairs.glsl";

fn main() {
    println!("cargo::rerun-if-changed={SHADERS}");
    name_library();

    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let compiler = shaderc::Compiler::new().unwrap();
    let mut bindings = bindings::Bindings::default();
    for folder in sorted_entries(Path::new(SHADERS)) {
        for path in sorted_entries(&folder) {
            if path.extension().is_some_and(|ending| ending == "comp") {
                let (module, name) = (stem(&folder), stem(&path));
                let write = |has_int64| {
                    let (spirv, includes) = compile(&compiler, &path, has_int64);
                    let file = format!("{module}_{name}_{has_int64}.spv");
                    fs::write(out.join(&file), spirv.as_binary_u8()).unwrap();
                    (file, spirv, includes)
                };
                let (file, spirv, includes) = write(false);
                let with_int64 = includes.contains(USES_INT64).then(|| write(true).0);
                bindings.add(
                    module,
                    name,
                    [Some(file), with_int64],
                    reflect::interface(spirv.as_binary()),
                );
            }
        }
    }
    fs::write(out.join("shaders.rs"), bindings.finish()).unwrap();
}

/// Sets the name that hosts load the library by. cmake/Names.cmake gives the file the same one.
fn name_library() {
    let link = |argument: &str| println!("cargo::rustc-cdylib-link-arg=-Wl,{argument}");
    let major = env!("CARGO_PKG_VERSION_MAJOR");
    match env::var("CARGO_CFG_TARGET_OS").unwrap().as_str() {
        "linux" => {
            link(&format!("-soname,libvoxkiln.so.{major}"));
            // Rust's thread-local destructors must stay mapped after a host's dlclose.
            link("-z,nodelete");
        }
        "macos" => link(&format!("-install_name,@rpath/libvoxkiln.{major}.dylib")),
        _ => {}
    }
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn stem(path: &Path) -> &str {
    path.file_stem().unwrap().to_str().unwrap()
}

/// Returns the SPIR-V and the files that were included. It is left unoptimised: reflection needs its
/// names, and drivers optimise it anyway once the specialisation constants are known.
fn compile(
    compiler: &shaderc::Compiler,
    path: &Path,
    has_int64: bool,
) -> (shaderc::CompilationArtifact, HashSet<String>) {
    let included = RefCell::new(HashSet::new());
    let mut options = shaderc::CompileOptions::new().unwrap();
    options.set_target_env(shaderc::TargetEnv::Vulkan, shaderc::EnvVersion::Vulkan1_2 as u32);
    options.set_warnings_as_errors();
    if has_int64 {
        options.add_macro_definition("HAS_INT64", None);
    }
    // Each file is included once, so none needs a guard.
    options.set_include_callback(|name, _, _, _| {
        let is_new = included.borrow_mut().insert(name.to_owned());
        let content = if is_new {
            fs::read_to_string(Path::new(SHADERS).join(name))
        } else {
            Ok("\n".into())
        };
        Ok(shaderc::ResolvedInclude {
            resolved_name: name.to_owned(),
            content: content.map_err(|error| error.to_string())?,
        })
    });
    let source = fs::read_to_string(path).unwrap();
    let source = format!("#version 460\n#include \"common/prelude.glsl\"\n#line 1\n{source}");
    let (kind, name) = (shaderc::ShaderKind::Compute, path.to_str().unwrap());
    let spirv = compiler.compile_into_spirv(&source, kind, name, "main", Some(&options));
    (spirv.unwrap_or_else(|error| panic!("{error}")), included.take())
}
