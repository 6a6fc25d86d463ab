//! How many registers an operand takes, where the form alone does not tell.

use crate::{Feature, Flags, Inst, Role, Slot, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gradients {
    Absent,
    Full,
    Half,
}

/// An image instruction's address: leading dwords, whether it has coordinates, whether it has a level, its gradients.
#[derive(Clone, Copy)]
pub(crate) struct ImageAddress(pub u8, pub bool, pub bool, pub Gradients);

/// By the field `Dim`: the name, the number of coordinates, and how many of those have gradients.
pub(crate) const DIMENSIONS: [(&str, u8, u8); 8] = [
    ("1D", 1, 1),
    ("2D", 2, 2),
    ("3D", 3, 3),
    ("CUBE", 3, 2),
    ("1D_ARRAY", 2, 1),
    ("2D_ARRAY", 3, 2),
    ("2D_MSAA", 3, 2),
    ("2D_MSAA_ARRAY", 4, 2),
];

impl Inst {
    /// How many registers an operand takes. An image address that the instruction does not use takes none.
    #[inline]
    pub fn width(&self, slot: &Slot) -> u8 {
        match slot.ty {
            Type::Mask | Type::SdwaMask => self.mode.mask_dwords(),
            Type::Formatted => self.matrix_width(slot),
            Type::ImageData => self.image_data_width(),
            Type::ImageAddress => self.image_address_width(slot),
            _ => slot.dwords,
        }
    }

    fn matrix_width(&self, slot: &Slot) -> u8 {
        let (wmma, mfma) =
            if slot.role == Role::Src0 { (Role::MatrixAFmt, Role::Cbsz) } else { (Role::MatrixBFmt, Role::Blgp) };
        let element_bits = match self.field(wmma).or(self.field(mfma)) {
            Some(2 | 3) => 6,
            Some(4) => 4,
            _ => 8,
        };
        slot.dwords / 8 * element_bits
    }

    fn image_data_width(&self) -> u8 {
        let channels = self.field_or_zero(Role::Dmask).count_ones().max(1);
        let channels = if self.flags().contains(Flags::GATHER) { 4 } else { channels };
        (channels.div_ceil(1 + self.field_or_zero(Role::D16)) + self.field_or_zero(Role::Tfe)) as u8
    }

    /// Each address slot takes one register, but the last takes all that remain.
    fn image_address_width(&self, slot: &Slot) -> u8 {
        let Some(ImageAddress(leading, has_coordinates, has_level, gradients)) = self.form.layout().image else {
            return slot.dwords;
        };
        let (_, coordinates, axes) = DIMENSIONS[self.field_or_zero(Role::Dim) as usize];
        let a16 = self.field_or_zero(Role::A16) as u8;
        let gradients = match gradients {
            Gradients::Absent => 0,
            Gradients::Full if a16 == 0 || self.mode.processor().has(Feature::G16) => 2 * axes,
            _ => axes.next_multiple_of(2),
        };
        let components = u8::from(has_coordinates) * coordinates + u8::from(has_level);
        let total = leading + gradients + components.div_ceil(1 + a16);

        let addresses = self.form.operands().filter(|other| other.ty == Type::ImageAddress);
        let before = addresses.clone().take_while(|other| other.role != slot.role).count();
        let remaining = total.saturating_sub(before as u8);
        if before + 1 == addresses.count() { remaining } else { remaining.min(1) }
    }
}
