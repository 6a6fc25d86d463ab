//! Kernels in LLVM IR that put each kind of matrix instruction before each kind of user, for LLVM to pad.

use std::fmt::Write;

/// The targets, by their beginnings; the intrinsic; its result; its arguments. `X` and `Y` are factors and `C` the
/// accumulator, each after its type.
type Intrinsic = (&'static str, &'static str, &'static str, &'static str);

const CDNA: &str = "gfx908 gfx90a gfx94 gfx95";
const CDNA2: &str = "gfx90a gfx94 gfx95";
#[rustfmt::skip]
const INTRINSICS: &[Intrinsic] = &[
    (CDNA, "mfma.f32.4x4x1f32", "<4 x float>", "float X, float Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.f32.16x16x4f32", "<4 x float>", "float X, float Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.f32.32x32x2f32", "<16 x float>", "float X, float Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.f32.4x4x4f16", "<4 x float>", "<4 x half> X, <4 x half> Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.f32.16x16x16f16", "<4 x float>", "<4 x half> X, <4 x half> Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.f32.32x32x8f16", "<16 x float>", "<4 x half> X, <4 x half> Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.i32.16x16x4i8", "<16 x i32>", "i32 X, i32 Y, C, i32 0, i32 0, i32 0"),
    (CDNA, "mfma.i32.32x32x4i8", "<32 x i32>", "i32 X, i32 Y, C, i32 0, i32 0, i32 0"),
    (CDNA2, "mfma.f64.4x4x4f64", "double", "double X, double Y, C, i32 0, i32 0, i32 0"),
    (CDNA2, "mfma.f64.16x16x4f64", "<4 x double>", "double X, double Y, C, i32 0, i32 0, i32 0"),
    ("gfx94", "mfma.f32.32x32x4.xf32", "<16 x float>", "<2 x float> X, <2 x float> Y, C, i32 0, i32 0, i32 0"),
    ("gfx94 gfx95", "smfmac.f32.16x16x32.f16", "<4 x float>", "<4 x half> X, <8 x half> Y, C, i32 %lane, i32 0, i32 0"),
    ("gfx95", "mfma.i32.32x32x32.i8", "<16 x i32>", "<4 x i32> X, <4 x i32> Y, C, i32 0, i32 0, i32 0"),
    ("gfx95", "mfma.scale.f32.16x16x128.f8f6f4", "<4 x float>",
        "<8 x i32> X, <8 x i32> Y, C, i32 0, i32 0, i32 0, i32 %lane, i32 0, i32 %lane"),
    ("gfx95", "mfma.scale.f32.32x32x64.f8f6f4", "<16 x float>",
        "<4 x i32> X, <4 x i32> Y, C, i32 4, i32 4, i32 0, i32 %lane, i32 0, i32 %lane"),
    ("gfx11", "wmma.f32.16x16x16.f16", "<8 x float>", "<16 x half> X, <16 x half> Y, C"),
    ("gfx120", "wmma.f32.16x16x16.f16", "<8 x float>", "<8 x half> X, <8 x half> Y, C"),
    ("gfx120", "swmmac.f32.16x16x32.f16", "<8 x float>", "<8 x half> X, <16 x half> Y, C, i32 %lane"),
    ("gfx125", "wmma.f32.16x16x4.f32", "<8 x float>", "i1 0, <2 x float> X, i1 0, <2 x float> Y, i16 0, C, i1 0, i1 0"),
    ("gfx125", "wmma.f32.16x16x32.f16", "<8 x float>",
        "i1 0, <16 x half> X, i1 0, <16 x half> Y, i16 0, C, i1 0, i1 0"),
    ("gfx125", "wmma.i32.16x16x64.iu8", "<8 x i32>", "i1 0, <8 x i32> X, i1 0, <8 x i32> Y, C, i1 0, i1 0, i1 0"),
    ("gfx125", "wmma.f32.16x16x128.f8f6f4", "<8 x float>", "i32 0, <16 x i32> X, i32 4, <8 x i32> Y, i16 0, C"),
    ("gfx125", "wmma.f32.16x16x128.f8f6f4", "<8 x float>", "i32 4, <8 x i32> X, i32 4, <8 x i32> Y, i16 0, C"),
    ("gfx125", "swmmac.f32.16x16x64.f16", "<8 x float>",
        "i1 0, <16 x half> X, i1 0, <32 x half> Y, C, i32 %lane, i1 0, i1 0"),
];

/// A value's name and type.
type Value = (String, &'static str);

fn dwords(ty: &str) -> usize {
    let (count, element) = ty.trim_matches(['<', '>']).split_once(" x ").unwrap_or(("1", ty));
    let bits = match element {
        "half" => 16,
        "double" => 64,
        _ => 32,
    };
    count.parse::<usize>().unwrap() * bits / 32
}

#[derive(Default)]
struct Module {
    text: String,
    names: usize,
}

impl Module {
    fn value(&mut self, expression: &str) -> String {
        self.names += 1;
        writeln!(self.text, "%v{} = {expression}", self.names).unwrap();
        format!("%v{}", self.names)
    }

    fn address(&mut self) -> String {
        let base = self.value(&format!("getelementptr <32 x i32>, ptr addrspace(1) %memory, i32 {}", 64 * self.names));
        self.value(&format!("getelementptr <32 x i32>, ptr addrspace(1) {base}, i32 %lane"))
    }

    /// A value of this type: the first registers of `from`, or else loaded.
    fn operand(&mut self, ty: &str, from: Option<&Value>) -> String {
        let Some((name, from)) = from else {
            let address = self.address();
            return self.value(&format!("load {ty}, ptr addrspace(1) {address}"));
        };
        let (have, want) = (dwords(from), dwords(ty));
        let words = self.value(&format!("bitcast {from} {name} to <{have} x i32>"));
        let picks = Vec::from_iter((0..want).map(|n| format!("i32 {}", n % have))).join(", ");
        let picked = self
            .value(&format!("shufflevector <{have} x i32> {words}, <{have} x i32> poison, <{want} x i32> <{picks}>"));
        self.value(&format!("bitcast <{want} x i32> {picked} to {ty}"))
    }

    fn multiply(&mut self, &(_, name, result, arguments): &Intrinsic, x: Option<&Value>, c: Option<&Value>) -> Value {
        let arguments = arguments.split(", ").map(|argument| match argument.rsplit_once(' ') {
            Some((ty, "X")) => format!("{ty} {}", self.operand(ty, x)),
            Some((ty, "Y")) => format!("{ty} {}", self.operand(ty, None)),
            Some(_) => argument.into(),
            None => format!("{result} {}", self.operand(result, c)),
        });
        let arguments = Vec::from_iter(arguments).join(", ");
        (self.value(&format!("call {result} @llvm.amdgcn.{name}({arguments})")), result)
    }

    /// A kernel that stores what `user` makes of the result of `first`.
    fn kernel(&mut self, first: &Intrinsic, user: impl FnOnce(&mut Self, Value) -> Value) {
        writeln!(self.text, "define amdgpu_kernel void @matrix{}(ptr addrspace(1) %memory) #0 {{", self.names).unwrap();
        self.text += "%lane = call i32 @llvm.amdgcn.workitem.id.x()\n";
        let product = self.multiply(first, None, None);
        let ((name, ty), address) = (user(self, product), self.address());
        writeln!(self.text, "store {ty} {name}, ptr addrspace(1) {address}\nret void\n}}").unwrap();
    }
}

/// None if the target has no matrix unit. The operands here are those of wave32 from gfx11.
pub fn module(target: &str) -> Option<String> {
    let has = |intrinsic: &&Intrinsic| intrinsic.0.split(' ').any(|prefix| target.starts_with(prefix));
    let mut module = Module::default();
    for first in INTRINSICS.iter().filter(has).filter(|_| !target.ends_with("/64")) {
        module.kernel(first, |_, product| product);
        module.kernel(first, |module, product| {
            let word = module.operand("i32", Some(&product));
            (module.value(&format!("xor i32 {word}, %lane")), "i32")
        });
        for second in INTRINSICS.iter().filter(has) {
            module.kernel(first, |module, product| module.multiply(second, Some(&product), None));
            module.kernel(first, |module, product| module.multiply(second, None, Some(&product)));
        }
    }
    (module.names > 0).then(|| module.text + "attributes #0 = { \"amdgpu-flat-work-group-size\"=\"1,256\" }\n")
}
