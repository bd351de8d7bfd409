//! The byte searches that the scanner spends its time in, for each instruction set.
#![allow(unsafe_code)]

use wide::u8x16;

/// How many bytes are looked at at once.
pub const CHUNK: usize = 32;

/// An instruction set. Holding a value proves that the processor has it.
pub trait Simd: Copy {
    /// A bit for each byte that is the same in both, the first byte's lowest.
    fn equal(self, a: &[u8; CHUNK], b: &[u8; CHUNK]) -> u32;

    /// A bit for each ASCII digit.
    fn digits(self, chunk: &[u8; CHUNK]) -> u32;

    /// A bit for each quote, backslash, control character and byte beyond ASCII.
    fn stops(self, chunk: &[u8; CHUNK]) -> u32;

    /// The first place from `at` that holds one of those; the length of `text` if there is none.
    #[inline(always)]
    fn string_stop(self, text: &[u8], mut at: usize) -> usize {
        while let Some(chunk) = text.get(at..).and_then(<[u8]>::first_chunk) {
            let stops = self.stops(chunk);
            if stops != 0 {
                return at + stops.trailing_zeros() as usize;
            }
            at += CHUNK;
        }
        let rest = text.get(at..).unwrap_or_default();
        let found = match text.last_chunk() {
            Some(last) => {
                self.stops(last).unbounded_shr((CHUNK - rest.len()) as u32).trailing_zeros()
                    as usize
            }
            None => rest.iter().take_while(|&&byte| !is_stop(byte)).count(),
        };
        text.len().min(at + found)
    }

    /// Runs an `#[inline(always)]` closure as a function of its own, with this instruction set.
    /// Small functions keep their state in registers.
    fn apart<T>(self, work: impl FnOnce() -> T) -> T;
}

/// Work that is compiled once for each instruction set. `run` and all that it calls with `simd`
/// must be `#[inline(always)]`, or they are compiled without it.
pub trait SimdJob {
    type Output;
    fn run(self, simd: impl Simd) -> Self::Output;
}

/// Runs `job` with the best instruction set of this processor.
pub fn dispatch<J: SimdJob>(job: J) -> J::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = avx2::Avx2::detect() {
        return avx2.apart(
            #[inline(always)]
            || job.run(avx2),
        );
    }
    job.run(Portable)
}

/// What every processor of the target has: SSE2 on x86-64, and NEON on Arm.
#[derive(Clone, Copy)]
pub struct Portable;

impl Portable {
    #[inline(always)]
    fn halves(chunk: &[u8; CHUNK]) -> [u8x16; 2] {
        let (halves, _) = chunk.as_chunks();
        [u8x16::from_array(halves[0]), u8x16::from_array(halves[1])]
    }

    #[inline(always)]
    fn bits([low, high]: [u8x16; 2]) -> u32 {
        low.to_bitmask() | high.to_bitmask() << 16
    }

    #[inline(always)]
    fn within(bytes: u8x16, least: u8, most: u8) -> u8x16 {
        bytes.max(u8x16::splat(least)).min(u8x16::splat(most)).simd_eq(bytes)
    }
}

impl Simd for Portable {
    #[inline(never)]
    fn apart<T>(self, work: impl FnOnce() -> T) -> T {
        work()
    }

    #[inline(always)]
    fn equal(self, a: &[u8; CHUNK], b: &[u8; CHUNK]) -> u32 {
        let (a, b) = (Self::halves(a), Self::halves(b));
        Self::bits([a[0].simd_eq(b[0]), a[1].simd_eq(b[1])])
    }

    #[inline(always)]
    fn digits(self, chunk: &[u8; CHUNK]) -> u32 {
        let [low, high] = Self::halves(chunk);
        Self::bits([Self::within(low, b'0', b'9'), Self::within(high, b'0', b'9')])
    }

    #[inline(always)]
    fn stops(self, chunk: &[u8; CHUNK]) -> u32 {
        let stops = |bytes: u8x16| {
            let is = |byte| bytes.simd_eq(u8x16::splat(byte));
            is(b'"') | is(b'\\') | !Self::within(bytes, b' ', 0x7f)
        };
        let [low, high] = Self::halves(chunk);
        Self::bits([stops(low), stops(high)])
    }
}

fn is_stop(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..b' ' | 0x80..)
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::{
        __m256i, _mm256_and_si256, _mm256_cmpeq_epi8, _mm256_cmpgt_epi8, _mm256_loadu_si256,
        _mm256_movemask_epi8, _mm256_or_si256, _mm256_set1_epi8,
    };

    use super::{CHUNK, Simd};

    #[derive(Clone, Copy)]
    pub struct Avx2(());

    impl Avx2 {
        pub fn detect() -> Option<Self> {
            let present = is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2");
            present.then_some(Self(()))
        }

        #[inline(always)]
        fn load(self, chunk: &[u8; CHUNK]) -> __m256i {
            // SAFETY: `self` proves AVX2, and the unaligned load reads exactly the 32 bytes of
            // `chunk`.
            unsafe { _mm256_loadu_si256(chunk.as_ptr().cast()) }
        }
    }

    impl Simd for Avx2 {
        #[inline(always)]
        fn apart<T>(self, work: impl FnOnce() -> T) -> T {
            #[inline(never)]
            #[target_feature(enable = "avx2,bmi1,bmi2")]
            fn run<T>(work: impl FnOnce() -> T) -> T {
                work()
            }
            // SAFETY: only `detect` makes an `Avx2`, after finding these three features.
            unsafe { run(work) }
        }

        #[inline(always)]
        fn equal(self, a: &[u8; CHUNK], b: &[u8; CHUNK]) -> u32 {
            // SAFETY: `self` proves AVX2.
            unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(self.load(a), self.load(b))) as u32 }
        }

        #[inline(always)]
        fn digits(self, chunk: &[u8; CHUNK]) -> u32 {
            let bytes = self.load(chunk);
            // SAFETY: `self` proves AVX2.
            unsafe {
                let from_zero = _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(b'0' as i8 - 1));
                let to_nine = _mm256_cmpgt_epi8(_mm256_set1_epi8(b'9' as i8 + 1), bytes);
                _mm256_movemask_epi8(_mm256_and_si256(from_zero, to_nine)) as u32
            }
        }

        #[inline(always)]
        fn stops(self, chunk: &[u8; CHUNK]) -> u32 {
            let bytes = self.load(chunk);
            // SAFETY: `self` proves AVX2.
            unsafe {
                let quotes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'"' as i8));
                let backslashes = _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8(b'\\' as i8));
                // The comparison is signed, so bytes beyond ASCII are below a space too.
                let unusual = _mm256_cmpgt_epi8(_mm256_set1_epi8(b' ' as i8), bytes);
                let stops = _mm256_or_si256(_mm256_or_si256(quotes, backslashes), unusual);
                _mm256_movemask_epi8(stops) as u32
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Check;

    impl SimdJob for Check {
        type Output = ();

        fn run(self, simd: impl Simd) {
            for (byte, place) in (0..=255).flat_map(|byte| (0..70).map(move |place| (byte, place)))
            {
                let mut text = [b'!'; 70];
                text[place] = byte;
                for from in [0, 3] {
                    let expected = if is_stop(byte) && place >= from { place } else { 70 };
                    assert_eq!(simd.string_stop(&text, from), expected);
                }
                let chunk = text.first_chunk().unwrap();
                let bit = |is_set: bool| u32::from(is_set).unbounded_shl(place as u32);
                assert_eq!(simd.digits(chunk), bit(byte.is_ascii_digit()));
                assert_eq!(simd.equal(chunk, &[b'!'; CHUNK]), !bit(byte != b'!'));
            }
        }
    }

    #[test]
    fn every_instruction_set_finds_the_same_bytes() {
        Check.run(Portable);
        dispatch(Check);
    }
}
