//! Seeded random instructions of every opcode and form.

use fastrand::Rng;
use ptx2gcn_isa_amdgpu::*;

const SAMPLES_PER_FORM: usize = 16;

/// Legal instructions that cover every opcode of `target` in each form that it has.
pub fn legal_instructions(target: &Target) -> Vec<Inst> {
    let mut rng = Rng::with_seed(1);
    let mut all = Vec::new();
    for &opcode in Opcode::ALL.iter().filter(|opcode| opcode.info().number(target).is_some()) {
        let before = all.len();
        for form in 0..5 {
            let attempts = (0..20_000).map(|_| attempt(&mut rng, target, opcode, form));
            let checked =
                attempts.map(|inst| inst.check(target).map(|()| inst).map_err(|error| error.problem));
            all.extend(
                checked.take_while(|inst| *inst != Err(Problem::Form)).flatten().take(SAMPLES_PER_FORM),
            );
        }
        assert!(all.len() >= before + SAMPLES_PER_FORM, "too few legal samples of {opcode}");
    }
    all
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn attempt(rng: &mut Rng, target: &Target, opcode: Opcode, form: usize) -> Inst {
    let info = opcode.info();
    let mut inst = Inst::new(opcode, &[]).with_form(random_form(rng, form));
    for (operand, &slot) in inst.operands.iter_mut().zip(info.operands) {
        *operand = random_operand(rng, slot);
    }
    if info.format == Format::Buffer && info.has(Flag::Atomic) && inst.operands[0] != Operand::Off {
        let Operand::Vgpr { first, .. } = inst.operands[1] else { unreachable!("data is in VGPRs") };
        inst.operands[0] = Operand::vgprs(first, inst.operands[0].dwords());
    }
    inst.mods = random_modifiers(rng, inst.offset_range(target));
    inst.mods = inst.usable_modifiers(target);
    inst
}

fn random_form(rng: &mut Rng, which: usize) -> Form {
    match which {
        0 => Form::Fixed,
        1 => Form::E32,
        2 => Form::E64,
        3 => {
            let mut select = || if rng.bool() { Select::Dword } else { pick(rng, &Select::ALL) };
            let (dst, src) = (select(), [select(), select()]);
            Form::Sdwa(Sdwa { dst, src, unused: pick(rng, &Unused::ALL), sext: rng.u8(..4) & rng.u8(..4) })
        }
        _ => {
            let control =
                DppControl::from_code(rng.u32(0xe0..0x144)).unwrap_or(DppControl::QuadPerm(rng.u8(..)));
            Form::Dpp(Dpp {
                control,
                row_mask: rng.u8(..16),
                bank_mask: rng.u8(..16),
                bound_ctrl: rng.bool(),
            })
        }
    }
}

fn random_operand(rng: &mut Rng, slot: OperandInfo) -> Operand {
    let dwords = slot.ty.dwords();
    let vgpr = Operand::vgprs(rng.u8(..), dwords);
    let sgpr = Operand::sgprs(rng.u8(..102) & !(dwords.min(4).next_power_of_two() - 1), dwords);
    let specials: Vec<Special> = Special::all().filter(|special| special.dwords() == dwords).collect();
    let special = rng.choice(specials).map_or(sgpr, Operand::Special);
    let int = Operand::Int(rng.i8(-16..=64));
    let float = Operand::Float(pick(rng, &InlineFloat::all().collect::<Vec<_>>()));
    let any = rng.u32(..);
    let literal =
        Operand::Literal(pick(rng, &[any, any >> 16, 4, 0x3c00, 0x3f80_0000, 0x3ff0_0000, u32::MAX]));
    let address = Operand::vgprs(rng.u8(..), rng.u8(1..=2));
    let choices: &[Operand] = match slot.class {
        Class::Sgpr => &[sgpr, sgpr, special],
        Class::Vgpr => &[vgpr],
        Class::Ssrc => &[sgpr, special, int, float, literal],
        Class::Vsrc => &[vgpr, vgpr, vgpr, sgpr, special, int, float, literal],
        Class::Mask => &[Operand::VCC, sgpr, special],
        Class::Literal => &[literal],
        Class::Returned => &[vgpr, Operand::Off],
        Class::Address => &[address, Operand::Off],
        Class::Base => &[sgpr, special, Operand::Off],
        Class::Offset => &[sgpr, special, int, float, Operand::Off],
    };
    pick(rng, choices)
}

fn random_modifiers(rng: &mut Rng, offsets: OffsetRange) -> Modifiers {
    let offset = rng.i32(offsets.min..=offsets.max);
    Modifiers {
        neg: rng.u8(..8),
        abs: rng.u8(..8),
        neg_hi: rng.u8(..8),
        op_sel: rng.u8(..16),
        op_sel_hi: rng.u8(..8),
        clamp: rng.bool(),
        omod: pick(rng, &Omod::ALL),
        glc: rng.bool(),
        slc: rng.bool(),
        offen: rng.bool(),
        idxen: rng.bool(),
        offset1: rng.u8(..),
        simm16: rng.u16(..),
        offset: pick(rng, &[0, offset, offset, offsets.min, offsets.max]),
    }
}
