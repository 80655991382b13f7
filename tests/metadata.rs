//! What a code object tells the runtime.

use ptx2gcn_isa_amdgpu::object::CodeObject;

const PTX: &str = "
.version 8.0
.target sm_70
.address_size 64
.visible .entry fill(.param .u8 flag, .param .u64 out, .param .align 16 .b8 record[24]) .reqntid 8, 4, 2 {
    .shared .b32 tile[64];
    .reg .b32 blocks;
    mov.u32 blocks, %nctaid.y;
    st.shared.u32 [tile], blocks;
}";

#[test]
fn metadata() -> Result<(), Box<dyn std::error::Error>> {
    let compiled = ptx2gcn::compile(PTX.as_bytes(), &ptx2gcn::Options::new("gfx900".parse()?))?;
    let object = CodeObject::parse(&compiled.code_object)?;
    insta::assert_debug_snapshot!(object.kernel("fill").map(|kernel| &kernel.metadata));
    Ok(())
}
