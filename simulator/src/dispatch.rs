//! Runs the groups of a launch in turns, with their barriers, until all have ended.

use ptx2gcn_isa_amdgpu::Target;

use crate::clock::Clock;
use crate::device::{Kernel, Launch, Statistics};
use crate::entry::Entry;
use crate::error::{Error, Fault, FaultKind, Violation};
use crate::execute::{Alu, Machine};
use crate::memory::{Memory, grow_with_garbage};
use crate::program::Program;
use crate::registers::Registers;
use crate::wave::{Status, Wave};

/// The instructions after which a wave lets the others run. Long turns let one wave get far ahead,
/// which exposes a missing barrier.
const TURN: u64 = 2048;
/// As on a Vega 56, whatever the chip. It bounds the groups that can wait for each other.
pub const COMPUTE_UNITS: u32 = 56;

struct Group {
    id: [u32; 3],
    serial: u64,
    lds: Vec<u8>,
    waves: Vec<Wave>,
}

struct Dispatch<'a> {
    entry: &'a Entry<'a>,
    memory: &'a mut Memory,
    clock: &'a mut Clock,
    program: Program<'a>,
    alu: Box<Alu>,
    waves_started: u64,
    /// Whether anything that another wave could notice has happened in this round.
    progress: bool,
}

pub(crate) fn run(
    target: &'static Target,
    memory: &mut Memory,
    clock: &mut Clock,
    kernel: &Kernel,
    launch: &Launch,
    print_buffer: u64,
) -> Result<Statistics, Error> {
    let entry = Entry::new(target, kernel, launch);
    let entry = entry.map_err(|reason| Error::Launch { kernel: kernel.metadata.name.clone(), reason })?;
    memory.invalidate_scalar_cache();
    entry.map(memory, print_buffer);
    let program = Program::new(&entry);
    let mut dispatch = Dispatch {
        entry: &entry,
        memory,
        clock,
        program,
        alu: Alu::new(),
        waves_started: 0,
        progress: false,
    };
    let outcome = dispatch.run_grid();
    entry.unmap(dispatch.memory);
    outcome?;
    Ok(dispatch.program.statistics())
}

impl Dispatch<'_> {
    fn run_grid(&mut self) -> Result<(), Box<Fault>> {
        let (target, [width, height, depth]) = (self.entry.target, self.entry.launch.grid);
        let mut waiting =
            (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z])));
        let per_unit =
            self.entry.waves_per_simd * target.simds_per_cu / target.waves_per_group(self.entry.group_size);
        let (mut resident, mut watch) = (Vec::new(), DeadlockWatch::default());
        loop {
            self.progress = false;
            if resident.len() < (COMPUTE_UNITS * per_unit) as usize {
                resident.extend(waiting.next().map(|id| self.start_group(id)));
            }
            if resident.is_empty() {
                return Ok(());
            }
            resident.iter_mut().try_for_each(|group| self.take_turn(group))?;
            resident.retain(|group| group.waves.iter().any(|wave| wave.status != Status::Ended));
            if watch.is_stuck(self.progress, &resident) {
                let group = &resident[0];
                let running = group.waves.iter().position(|wave| wave.status == Status::Running);
                return Err(self.fault(group, running.unwrap_or(0), FaultKind::Deadlock.into()));
            }
        }
    }

    fn start_group(&mut self, id: [u32; 3]) -> Group {
        let (count, first) = (self.entry.target.waves_per_group(self.entry.group_size), self.waves_started);
        self.waves_started += u64::from(count);
        self.progress = true;
        let mut lds = Vec::new();
        grow_with_garbage(&mut lds, self.entry.lds_size as usize, first << 20);
        let waves = (0..count).map(|index| self.entry.wave(id, index, first + u64::from(index)));
        Group { id, serial: first / u64::from(count), lds, waves: waves.collect() }
    }

    /// Runs a group's waves across barriers, until one has had its turn or all have ended.
    fn take_turn(&mut self, group: &mut Group) -> Result<(), Box<Fault>> {
        let end = self.program.executed + TURN * group.waves.len() as u64;
        loop {
            for index in 0..group.waves.len() {
                let (memory, alu, progress) = (&mut *self.memory, &mut *self.alu, &mut self.progress);
                let (entry, clock, lds) = (self.entry, &mut *self.clock, &mut group.lds);
                let mut machine =
                    Machine { entry, memory, lds, alu, clock, group_serial: group.serial, progress };
                let outcome = group.waves[index].run(&mut self.program, &mut machine, TURN);
                outcome.map_err(|violation| self.fault(group, index, violation))?;
            }
            let live = || group.waves.iter().filter(|wave| wave.status != Status::Ended);
            let Some(passed) = live().map(|wave| wave.arrivals).min() else { return Ok(()) };
            let turn_is_over =
                self.program.executed >= end || live().any(|wave| wave.status == Status::Running);
            for wave in &mut group.waves {
                if wave.status == Status::AtBarrier && wave.arrivals <= passed {
                    wave.status = Status::Running;
                }
            }
            if turn_is_over {
                return Ok(());
            }
        }
    }

    fn fault(&self, group: &Group, wave: usize, Violation { kind, lane }: Violation) -> Box<Fault> {
        let (kernel, pc) = (self.entry.kernel, group.waves[wave].regs.pc);
        let inst = self.program.decode(self.memory, pc).ok();
        Box::new(Fault {
            kind,
            kernel: kernel.metadata.name.clone(),
            address: pc.wrapping_sub(kernel.base),
            instruction: inst.map(|inst| inst.display(self.entry.target).to_string()),
            group: group.id,
            wave: wave as u32,
            lane,
        })
    }
}

/// Proves a deadlock: memory has not changed, and every wave is back in an earlier state.
/// The state is saved at doubling intervals, which finds a cycle of any length (Brent).
#[derive(Default)]
struct DeadlockWatch {
    quiet_rounds: u64,
    saved: Vec<(Status, Registers)>,
}

impl DeadlockWatch {
    fn is_stuck(&mut self, progress: bool, groups: &[Group]) -> bool {
        if progress {
            *self = DeadlockWatch::default();
            return false;
        }
        let waves = || groups.iter().flat_map(|group| &group.waves).map(|wave| (wave.status, &wave.regs));
        let stuck = waves().eq(self.saved.iter().map(|(status, regs)| (*status, regs)));
        self.quiet_rounds += 1;
        if self.quiet_rounds >= 4 && self.quiet_rounds.is_power_of_two() {
            self.saved = waves().map(|(status, regs)| (status, regs.clone())).collect();
        }
        stuck
    }
}
