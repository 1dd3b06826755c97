//! Writes Rust types for shader interfaces, so that each parameter block is stated once, in GLSL.

use std::collections::BTreeMap;

use heck::ToUpperCamelCase;

use crate::reflect::{Field, Interface, POINTER};

#[derive(Default)]
pub struct Bindings {
    structs: BTreeMap<String, Vec<Field>>,
    modules: BTreeMap<String, String>,
}

impl Bindings {
    /// Adds a kernel: a struct of the shader's specialisation constants and parameters.
    pub fn add(
        &mut self,
        module: &str,
        name: &str,
        spirv_files: [Option<String>; 2],
        interface: Interface,
    ) {
        let Interface {
            group_size,
            size_constants,
            sizing,
            reads_group_count,
            constants,
            parameters,
            structs,
        } = interface;
        for (name, members) in structs {
            let known = self.structs.get(&name);
            assert!(known.is_none_or(|known| *known == members), "two structs are named {name}");
            self.structs.insert(name, members);
        }

        let ty = name.to_upper_camel_case();
        let spirv = spirv_files.iter().flatten().map(|file| format!("include_bytes!({file:?}), "));
        let spirv: String = spirv.collect();
        let fields = declarations(&constants) + &declarations(&parameters);
        let size = parameters.last().map_or(0, |last| last.position + last.size);
        let constants = each(&constants, |Field { name, position, .. }| {
            format!("({position}, u32::from(self.{name})), ")
        });
        let sizes = size_constants.iter().map(|(id, value)| format!("({id}, {value}), "));
        let constants = constants + &sizes.collect::<String>();
        let (group_size, divisible) = (group_size.join(", "), !reads_group_count);
        let writes = each(&parameters, |Field { name, ty, position, .. }| {
            let method = if ty == POINTER { "pointer" } else { "value" };
            format!("block.{method}({position}, &self.{name});\n")
        });
        *self.modules.entry(module.to_owned()).or_default() += &format!(
            "pub struct {ty}<'a> {{\n{fields}}}
            #[allow(clippy::useless_conversion, unused_variables)]
            impl Kernel for {ty}<'_> {{
                const NAME: &'static str = \"{module}/{name}\";
                const SPIRV: &'static [&'static [u8]] = &[{spirv}];
                const DIVISIBLE: bool = {divisible};
                const BLOCK_SIZE: usize = {size};
                const SIZING: Sizing = Sizing::{sizing};
                fn group_size(liked: Workgroups) -> [u32; 3] {{ [{group_size}] }}
                fn constants(&self, liked: Workgroups) -> Vec<(u32, u32)> {{ vec![{constants}] }}
                fn encode(&self, block: &mut Block) {{\n{writes}}}
            }}\n"
        );
    }

    pub fn finish(self) -> String {
        let structs = self.structs.iter().map(|(ty, members)| {
            let fields = declarations(members);
            let checks = each(members, |Field { name, position, .. }| {
                format!(
                    "const _: () = assert!(std::mem::offset_of!({ty}, {name}) == {position},
                        \"order the members of {ty} so that GLSL needs no padding\");\n"
                )
            });
            format!(
                "#[repr(C)]
                #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
                pub struct {ty} {{\n{fields}}}\n{checks}"
            )
        });
        let modules = self.modules.iter();
        let modules = modules
            .map(|(name, kernels)| format!("pub mod {name} {{ use super::*;\n{kernels}}}\n"));
        structs.chain(modules).collect()
    }
}

fn each(fields: &[Field], write: impl Fn(&Field) -> String) -> String {
    fields.iter().map(write).collect()
}

fn declarations(fields: &[Field]) -> String {
    each(fields, |Field { name, ty, .. }| format!("pub {name}: {ty},\n"))
}
