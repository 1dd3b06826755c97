//! Reads a compute shader's interface from its SPIR-V.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

/// What the host must know to dispatch a shader.
pub struct Interface {
    /// In Rust's notation, where `liked` is the device's `Workgroups`.
    pub group_size: [String; 3],
    /// The constants through which the shader learns those sizes: id and value.
    pub size_constants: Vec<(u32, &'static str)>,
    /// A variant of `Sizing`.
    pub sizing: &'static str,
    pub reads_group_count: bool,
    /// Specialisation constants; `position` is the constant's id.
    pub constants: Vec<Field>,
    /// The members of the uniform block.
    pub parameters: Vec<Field>,
    /// The structs that the parameters hold or point to.
    pub structs: Vec<(String, Vec<Field>)>,
}

#[derive(PartialEq)]
pub struct Field {
    pub name: String,
    /// The type in Rust's notation.
    pub ty: String,
    /// The offset in bytes.
    pub position: u32,
    /// The size in bytes.
    pub size: u32,
}

pub const POINTER: &str = "Ptr<'a>";
/// The constants in `LINE_GROUP`, `TILE_GROUP` and `TEAM_GROUP`: id, axis, value and sizing.
const SIZE_CONSTANTS: [(u32, usize, &str, &str); 4] = [
    (100, 0, "liked.line", "Line"),
    (101, 0, "liked.tile[0]", "Tile"),
    (102, 1, "liked.tile[1]", "Tile"),
    (103, 0, "liked.team", "Team"),
];

pub fn interface(spirv: &[u32]) -> Interface {
    let module = rspirv::dr::load_words(spirv).unwrap();
    let mut reader = Reader { module: &module, structs: Vec::new() };

    let mut modes = module.execution_modes.iter().map(|mode| &mode.operands[1..]);
    let size = modes.find(|mode| mode[0] == ExecutionMode::LocalSize.into()).unwrap();
    let mut group_size = [1, 2, 3].map(|i| size[i].unwrap_literal_bit32().to_string());
    let group_count = Operand::from(BuiltIn::NumWorkgroups);
    let reads_group_count = module.annotations.iter().any(|it| it.operands.contains(&group_count));

    let (mut constants, mut parameters, mut size_constants) = (Vec::new(), Vec::new(), Vec::new());
    let mut sizing = "Fixed";
    for global in &module.types_global_values {
        let (Some(id), Some(ty)) = (global.result_id, global.result_type) else { continue };
        let key = [Operand::IdRef(id), Decoration::SpecId.into()];
        let position = lookup(&module.annotations, &key).map(Operand::unwrap_literal_bit32);
        if let Some(&(id, axis, value, kind)) =
            SIZE_CONSTANTS.iter().find(|it| Some(it.0) == position)
        {
            group_size[axis] = value.into();
            size_constants.push((id, value));
            sizing = kind;
        } else if let Some(position) = position {
            let (name, (ty, size)) = (reader.name(id).to_lowercase(), reader.rust_type(ty));
            // Constants count things. GLSL has them as `int` only to index with them.
            let ty = ty.replace("i32", "u32");
            constants.push(Field { name, ty, position, size });
        } else if global.operands.first() == Some(&StorageClass::Uniform.into()) {
            parameters = reader.members(reader.definition(ty).operands[1].unwrap_id_ref());
        }
    }
    let structs = reader.structs;
    Interface {
        group_size,
        size_constants,
        sizing,
        reads_group_count,
        constants,
        parameters,
        structs,
    }
}

/// The operand that follows `key` in the instruction that starts with it.
fn lookup<'a>(section: &'a [Instruction], key: &[Operand]) -> Option<&'a Operand> {
    section.iter().find_map(|instruction| instruction.operands.strip_prefix(key)?.first())
}

struct Reader<'a> {
    module: &'a Module,
    structs: Vec<(String, Vec<Field>)>,
}

impl<'a> Reader<'a> {
    fn definition(&self, id: u32) -> &'a Instruction {
        let mut globals = self.module.types_global_values.iter();
        globals.find(|global| global.result_id == Some(id)).unwrap()
    }

    fn name(&self, id: u32) -> String {
        let name = lookup(&self.module.debug_names, &[Operand::IdRef(id)]);
        name.unwrap().unwrap_literal_string().to_owned()
    }

    fn members(&mut self, id: u32) -> Vec<Field> {
        let members = self.definition(id).operands.iter().zip(0..).map(|(member, index)| {
            let key = [Operand::IdRef(id), Operand::LiteralBit32(index), Decoration::Offset.into()];
            let name = lookup(&self.module.debug_names, &key[..2]).unwrap();
            let position = lookup(&self.module.annotations, &key).unwrap().unwrap_literal_bit32();
            let (ty, size) = self.rust_type(member.unwrap_id_ref());
            Field { name: name.unwrap_literal_string().to_owned(), ty, position, size }
        });
        members.collect()
    }

    /// A type's Rust notation and its size in bytes. Structs met on the way are noted.
    fn rust_type(&mut self, id: u32) -> (String, u32) {
        let definition = self.definition(id);
        let operands = &definition.operands;
        match definition.class.opcode {
            Op::TypeBool => ("bool".into(), 4),
            Op::TypeFloat => ("f32".into(), 4),
            Op::TypeInt => (["u32", "i32"][operands[1].unwrap_literal_bit32() as usize].into(), 4),
            Op::TypeRuntimeArray => self.rust_type(operands[0].unwrap_id_ref()),
            Op::TypeVector | Op::TypeArray => {
                let (element, size) = self.rust_type(operands[0].unwrap_id_ref());
                let key = [Operand::IdRef(id), Decoration::ArrayStride.into()];
                let stride = lookup(&self.module.annotations, &key);
                let packed = stride.is_none_or(|stride| stride.unwrap_literal_bit32() == size);
                assert!(packed, "an array of {element} has padding");
                let length = match &operands[1] {
                    Operand::IdRef(constant) => &self.definition(*constant).operands[0],
                    literal => literal,
                };
                let length = length.unwrap_literal_bit32();
                (format!("[{element}; {length}]"), size * length)
            }
            Op::TypePointer => {
                self.members(operands[1].unwrap_id_ref());
                (POINTER.into(), 8)
            }
            Op::TypeStruct => {
                let (name, members) = (self.name(id), self.members(id));
                let size = members.last().map_or(0, |last| last.position + last.size);
                self.structs.push((name.clone(), members));
                (name, size)
            }
            other => panic!("a shader's interface cannot hold {other:?}"),
        }
    }
}
