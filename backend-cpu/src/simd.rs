//! Compiles a loop for several instruction sets, and runs the best that the processor has.
//!
//! On x86 those are the baseline, AVX2 and AVX-512. Elsewhere, as on 64-bit ARM, the baseline has
//! the vectors. Each copy of each loop adds to a user's first build, so a loop that no compiler can
//! vectorise does not come here.

/// Evaluates an expression with the best instruction set. Only what is inlined into it gains.
///
/// In `vectorised!(out => ..)`, `out` is the `&mut` that the loop writes. It is passed on as an
/// argument, which tells the compiler that it overlaps nothing, so the loop needs no test for that.
macro_rules! vectorised {
    ($out:ident => $body:expr) => {
        crate::simd::dispatch(
            $out,
            #[inline(always)]
            |$out| $body,
        )
    };
    ($body:expr) => {
        crate::simd::dispatch(
            &mut (),
            #[inline(always)]
            |_| $body,
        )
    };
}
pub(crate) use vectorised;

#[inline(always)]
pub fn dispatch<O: ?Sized, R>(out: &mut O, body: impl FnOnce(&mut O) -> R) -> R {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    match *x86::BEST {
        // SAFETY: the processor has the features.
        x86::Set::Avx512 => return unsafe { x86::avx512(out, body) },
        // SAFETY: as above.
        x86::Set::Avx2 => return unsafe { x86::avx2(out, body) },
        x86::Set::Baseline => {}
    }
    baseline(out, body)
}

/// Whether vectors have 64 bytes, and there are twice as many registers for them.
pub fn has_wide_vectors() -> bool {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if let x86::Set::Avx512 = *x86::BEST {
        return true;
    }
    false
}

/// Runs `body` with the instructions for such vectors.
///
/// # Safety
/// [`has_wide_vectors`] must be true.
#[inline(always)]
pub unsafe fn with_wide_vectors(body: impl FnOnce()) {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    // SAFETY: passed on to the caller.
    unsafe {
        x86::avx512(
            &mut (),
            #[inline(always)]
            |_| body(),
        )
    }
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    body()
}

/// Runs `fused` with the instruction for `fma`, if a processor of this family may lack it and this one
/// does not. Otherwise it runs `plain`, which is another copy of the same code.
#[inline(always)]
#[allow(unused_variables, reason = "other families have only the one copy")]
pub fn with_fma(fused: impl FnOnce(), plain: impl FnOnce()) {
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    if !matches!(*x86::BEST, x86::Set::Baseline) {
        // SAFETY: the processor has the features.
        return unsafe {
            x86::avx2(
                &mut (),
                #[inline(always)]
                |_| fused(),
            )
        };
    }
    baseline(&mut (), |_| plain())
}

/// Asks for some bytes to be brought into the cache. They need not exist.
#[inline(always)]
#[allow(unused_variables, reason = "only one family of processors has a stable way to ask")]
pub fn prefetch(start: *const u8, bytes: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..bytes.div_ceil(64) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: every such processor has the instruction, and it never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(64 * line).cast()) };
    }
}

#[inline(never)]
fn baseline<O: ?Sized, R>(out: &mut O, body: impl FnOnce(&mut O) -> R) -> R {
    body(out)
}

#[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
mod x86 {
    use std::sync::LazyLock;

    pub enum Set {
        Baseline,
        Avx2,
        Avx512,
    }

    pub static BEST: LazyLock<Set> = LazyLock::new(|| match (has_avx2(), has_avx512()) {
        (_, true) => Set::Avx512,
        (true, _) => Set::Avx2,
        _ => Set::Baseline,
    });

    macro_rules! instruction_set {
        ($name:ident, $is_present:ident: $($feature:tt)*) => {
            $(#[target_feature(enable = $feature)])*
            pub fn $name<O: ?Sized, R>(out: &mut O, body: impl FnOnce(&mut O) -> R) -> R {
                body(out)
            }

            fn $is_present() -> bool {
                $(is_x86_feature_detected!($feature))&&*
            }
        };
    }

    instruction_set!(avx2, has_avx2: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");
    // VBMI2 rules out the processors before Ice Lake, whose clock slows down for AVX-512.
    instruction_set!(
        avx512, has_avx512: "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "avx512vbmi"
        "avx512vbmi2" "bmi1" "bmi2" "lzcnt" "popcnt"
    );
}
