//! From bytes to instructions.

use std::sync::OnceLock;

use crate::operand::{LITERAL, LITERAL64};
use crate::{Accepts, Feature, Flags, Form, Inst, Mode};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("the word {0:#010x} starts no instruction of this processor")]
    Unknown(u32),
    #[error("the code ends inside an instruction")]
    Truncated,
}

/// The top bits of the first word tell the encoding.
const PREFIX_SHIFT: u32 = 23;
const PREFIXES: usize = 1 << (32 - PREFIX_SHIFT);
/// The most opcode bits that index a prefix's buckets.
const KEY_BITS: u32 = 11;

/// Which further bits pick a bucket among the forms with one prefix.
#[derive(Clone, Copy, Default)]
struct Key {
    first_bucket: u32,
    mask: u16,
    shift: u8,
}

/// What is needed to match a form and find its length, side by side.
#[derive(Clone, Copy)]
struct Candidate {
    mask: u64,
    bits: u64,
    form: Form,
    dwords: u8,
    /// The first 64 bits are not enough to tell.
    check_further: bool,
    /// The length of a literal that is always there.
    fixed_literal: u8,
    /// The shift and the mask of each source that can call for a literal.
    sources: [(u8, u16); 3],
}

impl Candidate {
    fn new(form: Form) -> Self {
        let (mask, dwords) = (form.layout().mask, form.dwords() as u8);
        let (mut fixed_literal, mut sources) = (0, [(0, 0); 3]);
        let literals = form.operands().filter(|slot| slot.accepts.contains(Accepts::LITERAL));
        for (slot, source) in literals.zip(&mut sources) {
            *source = slot.code_position();
        }
        if let Some(constant) = form.operands().find(|slot| slot.value_mask() == 0) {
            fixed_literal = constant.dwords;
        }
        let check_further = mask >> 64 != 0 || form.flags().contains(Flags::DPP8);
        Self {
            mask: mask as u64,
            bits: (form.row().bits & mask) as u64,
            form,
            dwords,
            check_further,
            fixed_literal,
            sources,
        }
    }

    fn prefixes(&self) -> impl Iterator<Item = usize> {
        let (mask, bits) = ((self.mask as u32 >> PREFIX_SHIFT) as usize, (self.bits as u32 >> PREFIX_SHIFT) as usize);
        // Only the low bits of a prefix are ever an operand's.
        (bits..=bits | (!mask & (PREFIXES - 1))).filter(move |prefix| prefix & mask == bits)
    }

    #[cold]
    fn matches_further(&self, words: &[u32; 5]) -> bool {
        let all = words[..4].iter().rev().fold(0, |all, &word| all << 32 | u128::from(word));
        let marked = || Inst::dpp8_marker(self.form).is_none_or(|at| (all >> at ^ all >> (at + 1)) & 1 != 0);
        (all ^ self.form.row().bits) & self.form.layout().mask == 0 && marked()
    }
}

/// The decoder of one processor in one wave size.
pub struct Decoder {
    mode: Mode,
    wide_literals: bool,
    keys: Box<[Key; PREFIXES]>,
    /// Bucket `n` is `members[starts[n]..starts[n + 1]]`.
    starts: Vec<u16>,
    members: Vec<u16>,
    candidates: Vec<Candidate>,
}

impl Decoder {
    /// Built at its first use.
    pub fn of(mode: Mode) -> &'static Self {
        static DECODERS: [OnceLock<Decoder>; Mode::COUNT] = [const { OnceLock::new() }; Mode::COUNT];
        DECODERS[mode.number()].get_or_init(|| Self::new(mode))
    }

    fn new(mode: Mode) -> Self {
        let candidates: Vec<_> = Form::all(mode).map(Candidate::new).collect();

        // A key is made of the bits that all forms with the prefix fix, and not all alike.
        let mut common = [(!0u32 >> (32 - PREFIX_SHIFT), 0u32, 0u32); PREFIXES];
        for candidate in &candidates {
            for prefix in candidate.prefixes() {
                let (fixed, ones, zeros) = common[prefix];
                let bits = candidate.bits as u32;
                common[prefix] = (fixed & candidate.mask as u32, ones | bits, zeros | !bits);
            }
        }
        let mut buckets = 0;
        let keys = Box::new(common.map(|(fixed, ones, zeros)| {
            let telling = fixed & ones & zeros;
            let shift = (telling.trailing_zeros() % 32).max((32 - telling.leading_zeros()).saturating_sub(KEY_BITS));
            let key = Key { first_bucket: buckets, mask: (telling >> shift) as u16, shift: shift as u8 };
            buckets += u32::from(key.mask) + 1;
            key
        }));

        let entries = candidates.iter().enumerate().flat_map(|(number, candidate)| {
            let keys = &keys;
            candidate.prefixes().map(move |prefix| (keys[prefix].bucket(candidate.bits as u32), number as u16))
        });
        let entries: Vec<_> = entries.collect();
        let mut starts = vec![0u16; buckets as usize + 1];
        entries.iter().for_each(|&(bucket, _)| starts[bucket] += 1);
        (1..starts.len()).for_each(|bucket| starts[bucket] += starts[bucket - 1]);
        let mut members = vec![0; entries.len()];
        for &(bucket, number) in entries.iter().rev() {
            starts[bucket] -= 1;
            members[usize::from(starts[bucket])] = number;
        }
        Self { mode, wide_literals: mode.processor().has(Feature::_64BitLiterals), keys, starts, members, candidates }
    }

    /// Decodes the instruction at the start of `bytes`.
    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Result<Inst, DecodeError> {
        let (chunks, _) = bytes.as_chunks::<4>();
        let mut words: [u32; 5] = match chunks.first_chunk::<5>() {
            Some(chunks) => chunks.map(u32::from_le_bytes),
            None if chunks.is_empty() => return Err(DecodeError::Truncated),
            None => std::array::from_fn(|n| chunks.get(n).map_or(0, |chunk| u32::from_le_bytes(*chunk))),
        };
        let head = u64::from(words[1]) << 32 | u64::from(words[0]);
        let bucket = self.keys[(words[0] >> PREFIX_SHIFT) as usize].bucket(words[0]);
        let candidate = self.members[self.starts[bucket].into()..self.starts[bucket + 1].into()]
            .iter()
            .map(|&number| &self.candidates[usize::from(number)])
            .find(|form| head & form.mask == form.bits && (!form.check_further || form.matches_further(&words)))
            .ok_or(DecodeError::Unknown(words[0]))?;

        let literal = candidate.sources.iter().fold(candidate.fixed_literal, |length, &(shift, mask)| {
            let code = (head >> shift) as u32 & u32::from(mask);
            length.max(u8::from(code == LITERAL) + 2 * u8::from(code == LITERAL64 && self.wide_literals))
        });
        let dwords = candidate.dwords + literal;
        if usize::from(dwords) > chunks.len() {
            return Err(DecodeError::Truncated);
        }
        for (n, word) in words.iter_mut().enumerate() {
            *word = if n < dwords.into() { *word } else { 0 };
        }
        Ok(Inst { words, form: candidate.form, dwords, mode: self.mode })
    }

    /// Decodes instructions one after another, each with its offset. After an error it goes on a word later.
    pub fn decode_all(&self, bytes: &[u8]) -> impl Iterator<Item = (usize, Result<Inst, DecodeError>)> {
        let mut offset = 0;
        std::iter::from_fn(move || {
            let (at, inst) = (offset, self.decode(bytes.get(offset..).filter(|rest| !rest.is_empty())?));
            offset += inst.map_or(4, |inst| inst.size());
            Some((at, inst))
        })
    }
}

impl Key {
    #[inline]
    fn bucket(self, word: u32) -> usize {
        (self.first_bucket + (word >> self.shift & u32::from(self.mask))) as usize
    }
}
