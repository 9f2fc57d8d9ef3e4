//! The options of a build, and each way to make a program with them.

use std::path::Path;

use clarray_core::engine::external::count_compile;
use clarray_core::error::invalid;
use clarray_opencl::runtime::{Built, Opened, Recipe, Source};

use super::{Context, Object, Program};
use crate::{Device, Result};

/// How to build, from [`Program::builder`]. One builder can make many programs.
///
/// ```
/// # use clarray::opencl::Program;
/// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
/// let program = Program::builder(&device)
///     .define("WIDTH", 16)
///     .header("real.h", "typedef float real;")
///     .options("-cl-mad-enable")
///     .build("#include \"real.h\"\nkernel void fill(global real *a) { *a = WIDTH; }")?;
/// # Ok::<(), clarray::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ProgramBuilder {
    device: Device,
    recipe: Recipe,
}

impl Program {
    /// Starts a build with options, macros or include folders, or one in several steps.
    pub fn builder(device: &Device) -> ProgramBuilder {
        ProgramBuilder { device: device.clone(), recipe: Recipe::default() }
    }

    /// Builds OpenCL C, or takes it from the [`cache`](super::cache).
    #[doc(alias = "build")]
    pub fn from_source(device: &Device, source: impl AsRef<str>) -> Result<Program> {
        Program::builder(device).build(source)
    }

    /// Builds a file of OpenCL C, whose folder is searched for what it includes.
    pub fn from_file(device: &Device, path: impl AsRef<Path>) -> Result<Program> {
        Program::builder(device).build_file(path)
    }

    /// Loads what [`binary`](Self::binary) or a vendor's offline compiler gave. It needs no
    /// compiler on the device.
    ///
    /// # Safety
    /// It must be an undamaged binary for this device and driver. Most drivers crash on any other.
    pub unsafe fn from_binary(device: &Device, binary: &[u8]) -> Result<Program> {
        // SAFETY: passed on to the caller.
        unsafe { Program::builder(device).load_binary(binary) }
    }

    /// Builds a SPIR-V module, if the device takes them.
    ///
    /// # Safety
    /// The module must be valid. Only its first word and its length are checked.
    #[doc(alias = "create_program_with_il")]
    pub unsafe fn from_spirv(device: &Device, module: &[u8]) -> Result<Program> {
        // SAFETY: passed on to the caller.
        unsafe { Program::builder(device).load_spirv(module) }
    }
}

impl ProgramBuilder {
    /// Adds options as `clBuildProgram` takes them, such as `-cl-std=CL2.0 -D N=4`. Double quotes
    /// hold a word together, and `\"` is a quote within one.
    pub fn options(mut self, options: impl Into<String>) -> Self {
        self.recipe.options.push(options.into());
        self
    }

    /// Defines a macro, which may have parameters. The value is one line of any text, and is never
    /// taken for an option.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.recipe.macros.push((name.into(), value.to_string()));
        self
    }

    /// Adds a folder to search for included files.
    pub fn include_dir(mut self, folder: impl AsRef<Path>) -> Self {
        self.recipe.folders.push(folder.as_ref().into());
        self
    }

    /// Makes `#include "name"` give this text, such as that of an `include_str!`.
    pub fn header(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.recipe.headers.push((name.into(), text.into()));
        self
    }

    /// As [`Program::from_source`], with these options.
    pub fn build(&self, source: impl AsRef<str>) -> Result<Program> {
        self.translate(&Source::of_text(source.as_ref()), true)
    }

    /// As [`Program::from_file`], with these options.
    pub fn build_file(&self, path: impl AsRef<Path>) -> Result<Program> {
        self.translate(&Source::of_file(path.as_ref())?, true)
    }

    /// Compiles a source that is to be [linked](Self::link). Objects are not cached.
    pub fn compile(&self, source: impl AsRef<str>) -> Result<Object> {
        self.translate(&Source::of_text(source.as_ref()), false).map(Object)
    }

    /// Compiles a file that is to be [linked](Self::link).
    pub fn compile_file(&self, path: impl AsRef<Path>) -> Result<Object> {
        self.translate(&Source::of_file(path.as_ref())?, false).map(Object)
    }

    /// Links objects and libraries. The [options](Self::options) must be the linker's.
    ///
    /// ```
    /// # use clarray::opencl::Program;
    /// # let Ok(device) = clarray::device("opencl") else { return Ok(()) };
    /// let builder = Program::builder(&device);
    /// let two = builder.compile("int two(void) { return 2; }")?;
    /// let fill = builder.compile("int two(void); kernel void fill(global int *a) { *a = two(); }")?;
    /// assert_eq!(builder.link([&fill, &two])?.kernel_names(), ["fill"]);
    /// # Ok::<(), clarray::Error>(())
    /// ```
    #[doc(alias = "link_program")]
    pub fn link<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) -> Result<Program> {
        self.join(objects.into_iter().collect(), true)
    }

    /// Links objects into a library, which can be linked in turn.
    pub fn link_library<'a>(
        &self,
        objects: impl IntoIterator<Item = &'a Object>,
    ) -> Result<Object> {
        self.join(objects.into_iter().collect(), false).map(Object)
    }

    /// As [`Program::from_binary`], with these options.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn load_binary(&self, binary: &[u8]) -> Result<Program> {
        // SAFETY: passed on to the caller.
        self.make("", |opened| unsafe { opened.load_binary(&self.recipe, binary) })
    }

    /// As [`Program::from_spirv`], with these options.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn load_spirv(&self, module: &[u8]) -> Result<Program> {
        // SAFETY: passed on to the caller.
        self.make("", |opened| unsafe { opened.load_spirv(&self.recipe, module) })
    }

    fn make(&self, source: &str, build: impl FnOnce(&Opened) -> Result<Built>) -> Result<Program> {
        let context = Context::of(&self.device)?;
        Ok(Program { built: build(&context.opened)?.into(), context, source: source.into() })
    }

    fn translate(&self, source: &Source, runs: bool) -> Result<Program> {
        let program = self.make(&source.text, |opened| opened.build(&self.recipe, source, runs))?;
        if !program.is_cached() {
            count_compile(&self.device);
        }
        Ok(program)
    }

    fn join(&self, objects: Vec<&Object>, runs: bool) -> Result<Program> {
        let context = Context::of(&self.device)?;
        if objects.is_empty() {
            return Err(invalid("link", "there is nothing to link".into()));
        }
        objects
            .iter()
            .try_for_each(|object| context.check("link", "an object", object.0.device()))?;
        let inputs: Vec<_> = objects.iter().map(|object| &object.0.built.program).collect();
        self.make("", |opened| opened.link(&self.recipe, &inputs, runs))
    }
}
