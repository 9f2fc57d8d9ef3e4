//! Builds programs, or takes them from the binary cache.

use clarray_core::error::{self, Error, Result, invalid};
use clarray_core::order;

use super::binary_cache::{Entry, FORMAT, Slot};
use super::digest::{Digest, Fields};
use super::opened::Opened;
use super::recipe::{Recipe, Source};
use crate::driver::codes::{CL_DEVICE_IL_VERSION, CL_DEVICE_LINKER_AVAILABLE};
use crate::driver::{Failure, Outcome, Program, Signature, number, text};

/// A program, an object or a library, with what a binary of it would not tell.
pub struct Built {
    pub program: Program,
    pub log: String,
    /// Empty unless it can be run.
    pub kernels: Vec<Signature>,
    pub is_cached: bool,
}

impl Built {
    /// Sorted.
    pub fn kernel_names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.kernels.iter().map(Signature::written_name).collect();
        order::sort_by(&mut names, Ord::cmp);
        names
    }

    /// The kernel of this name. Some drivers throw an exception or print a banner when they are
    /// asked for one that does not exist, so they never are.
    pub fn signature(&self, name: &str) -> Result<&Signature> {
        self.kernels.iter().find(|kernel| kernel.written_name() == name).ok_or_else(|| {
            let names = self.kernel_names();
            let wanted = name.to_lowercase();
            let distance = |other: &&&str| strsim::osa_distance(&wanted, &other.to_lowercase());
            let known = names.iter().min_by_key(distance).map_or("it has none".into(), |nearest| {
                format!("the nearest is `{nearest}`, and its kernels are: {}", names.join(", "))
            });
            invalid("kernel", format!("the program has no kernel named {name:?}; {known}"))
        })
    }
}

impl Opened {
    fn rejected(&self, failure: Failure, log: String, source: &str) -> Error {
        error::build(self.device.info.to_string(), failure.call, failure.name(), log, source.into())
    }

    fn slot(&self, key: impl FnOnce() -> Digest) -> Option<Slot> {
        let device = &self.device;
        Slot::new(|| {
            let fields = Fields::default().number(FORMAT).digest_of(device.model).digest_of(key());
            let options = device.target.driver.ambient_options();
            fields.list(options, |fields, option| fields.list(option, Fields::bytes)).digest()
        })
    }

    fn load(&self, slot: &Slot, options: &str) -> Option<Built> {
        let Entry { log, kernels, binary } = slot.load()?;
        // SAFETY: the checksum shows that this driver made it.
        let program = unsafe { self.context.program_of_binary(self.device.id, &binary) }.ok()?;
        program.build(self.device.id, options).ok()?;
        let names = program.kernel_names(self.device.id).ok()?;
        let is_whole = names.iter().eq(kernels.iter().map(|kernel| &kernel.name));
        is_whole.then_some(Built { program, log, kernels, is_cached: true })
    }

    /// The binary of a program, unless it would cost many times what the program's first use does.
    fn binary_to_keep(&self, program: &Program, kernels: &[Signature]) -> Option<Vec<u8>> {
        // As many as a map, a reduction or a scan has on a CPU.
        const FEW: usize = 3;
        if kernels.len() > FEW && self.device.target.driver.compiles_for_a_binary() {
            return None;
        }
        program.binary().ok().filter(|binary| !binary.is_empty())
    }

    /// Builds our own source, and says whether it came from the cache.
    pub(crate) fn build_generated(&self, source: &str, options: &str) -> Result<(Program, bool)> {
        let (id, slot) =
            (self.device.id, self.slot(|| Fields::default().bytes(source).bytes(options).digest()));
        if let Some(built) = slot.as_ref().and_then(|slot| self.load(slot, options)) {
            return Ok((built.program, true));
        }
        let program = self.named(self.context.program(source))?;
        let built = program.build(id, options);
        built.map_err(|failure| self.rejected(failure, program.build_log(id), source))?;
        if let Some(slot) = slot {
            slot.store(|| {
                let kernels = program.signatures(id).ok()?;
                let binary = self.binary_to_keep(&program, &kernels)?;
                Some(Entry { log: String::new(), kernels, binary })
            });
        }
        Ok((program, false))
    }

    /// What a step of the compiler has made, or the error with its log.
    fn finish(&self, program: Program, step: Outcome, log: String, runs: bool) -> Result<Built> {
        let lines = log.lines().filter(|line| !self.device.target.driver.is_noise(line));
        let log = Vec::from_iter(lines).join("\n");
        if let Err(failure) = step {
            return Err(self.rejected(failure, log, ""));
        }
        let kernels = if runs { self.named(program.signatures(self.device.id))? } else { vec![] };
        Ok(Built { program, log, kernels, is_cached: false })
    }

    /// Builds a user's source into a program that `runs`, or else into an object.
    pub fn build(&self, recipe: &Recipe, source: &Source, runs: bool) -> Result<Built> {
        let (id, driver) = (self.device.id, self.device.target.driver);
        if !self.device.info.compiler {
            return Err(self.lacks("building kernels from source; load a binary"));
        }
        let prepared = recipe.prepare(source, driver)?;
        let slot = prepared.key.filter(|_| runs).and_then(|key| self.slot(|| key));
        if let Some(built) = slot.as_ref().and_then(|slot| self.load(slot, &prepared.options)) {
            return Ok(built);
        }
        let program = self.named(self.context.program(&prepared.text))?;
        let step = match runs {
            true => program.build(id, &prepared.options),
            false => program.compile(id, &(prepared.options.clone() + driver.object_options())),
        };
        let log = prepared.translate(&program.build_log(id), driver);
        let built = self.finish(program, step, log, runs)?;
        if let Some(slot) = slot.filter(|_| prepared.is_current()) {
            let Built { program, log, kernels, .. } = &built;
            slot.store(|| {
                let binary = self.binary_to_keep(program, kernels)?;
                Some(Entry { log: log.clone(), kernels: kernels.clone(), binary })
            });
        }
        Ok(built)
    }

    /// Links objects and libraries into a program that `runs`, or else into a library.
    pub fn link(&self, recipe: &Recipe, inputs: &[&Program], runs: bool) -> Result<Built> {
        let (id, driver) = (self.device.id, self.device.target.driver);
        if self.device.ask(CL_DEVICE_LINKER_AVAILABLE).is_ok_and(|has| number(&has) == Some(0)) {
            return Err(self.lacks("linking"));
        }
        let options = recipe.sorted(driver)?.options.join(" ")
            + if runs { driver.link_options() } else { " -create-library" };
        match self.context.link(id, options.trim(), inputs) {
            (Some(program), step) => {
                let log = program.build_log(id);
                self.finish(program, step, log, runs)
            }
            (None, step) => {
                let failure = step.expect_err("a link that succeeds gives a program");
                Err(self.rejected(failure, "(the driver gave no log)".into(), ""))
            }
        }
    }

    /// # Safety
    /// The binary must be one that this driver made.
    pub unsafe fn load_binary(&self, recipe: &Recipe, binary: &[u8]) -> Result<Built> {
        if binary.is_empty() {
            return Err(invalid("loading a binary", "it is empty".into()));
        }
        // SAFETY: passed on to the caller.
        self.build_loaded(recipe, unsafe { self.context.program_of_binary(self.device.id, binary) })
    }

    /// # Safety
    /// What has the header of a SPIR-V module must be a valid one.
    pub unsafe fn load_spirv(&self, recipe: &Recipe, module: &[u8]) -> Result<Built> {
        const MAGIC: u32 = 0x0723_0203;
        let (words, rest) = module.as_chunks();
        let words: Vec<u32> = words.iter().copied().map(u32::from_ne_bytes).collect();
        if words.len() < 5 || !rest.is_empty() || ![MAGIC, MAGIC.swap_bytes()].contains(&words[0]) {
            let reason = format!("these {} bytes are not a SPIR-V module", module.len());
            return Err(invalid("loading SPIR-V", reason));
        }
        if !self.device.ask(CL_DEVICE_IL_VERSION).is_ok_and(|list| text(&list).contains("SPIR-V")) {
            return Err(self.lacks("SPIR-V"));
        }
        let (platform, is_core) = (self.device.platform, self.device.version() >= (2, 1));
        // SAFETY: the device takes SPIR-V, and the caller vouches for the module.
        self.build_loaded(recipe, unsafe {
            self.context.program_of_spirv(platform, is_core, &words)
        })
    }

    fn build_loaded(&self, recipe: &Recipe, program: Outcome<Program>) -> Result<Built> {
        let (id, program) = (self.device.id, self.named(program)?);
        let mut options = recipe.sorted(self.device.target.driver)?.options;
        if self.device.info.compiler {
            options.push("-cl-kernel-arg-info".into());
        }
        let step = program.build(id, &options.join(" "));
        let log = program.build_log(id);
        self.finish(program, step, log, true)
    }
}
