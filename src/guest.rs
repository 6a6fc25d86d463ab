//! Chooses the GPU that the program is told it has. HIP and its libraries load only code for that one.

use std::cmp::Reverse;

use isa::{Processor, Setting, Target};
use translate::Pair;

use crate::carried::Code;

/// The device to present on `host`: whichever can use the most of `code`, and of those the host itself,
/// or else the cheapest to translate. `nameable` tells which devices the runtime knows.
pub fn choose(code: &[Code], host: Target, nameable: impl Fn(Target) -> bool) -> Target {
    let served = |device: Target| code.iter().filter(|code| code.serves(device)).count();
    let natively = served(host);
    let guests = code.iter().flat_map(Code::known_targets).flat_map(|target| devices(target, host));
    let better = guests.filter(|&guest| served(guest) > natively && nameable(guest));
    let costed = better.filter_map(|guest| Some((guest, Pair::new(guest, host).ok()?.cost())));
    costed.min_by_key(|&(guest, cost)| (Reverse(served(guest)), cost)).map_or(host, |(guest, _)| guest)
}

/// The device to present on `host` when the user has asked for `wanted`, or why there is none.
pub fn requested(wanted: Target, host: Target, nameable: impl Fn(Target) -> bool) -> Result<Target, String> {
    if wanted.runs_on(host) {
        return Ok(host);
    }
    Pair::new(wanted, host).map_err(|gap| gap.to_string())?;
    let usable = |&device: &Target| nameable(device) && Pair::new(device, host).is_ok();
    devices(wanted, host).find(usable).ok_or_else(|| "the installed ROCm does not know that GPU".into())
}

/// The devices that run code for `target`: one, unless it is generic. A device leaves no setting
/// open, so those that `target` does not state follow the host.
fn devices(target: Target, host: Target) -> impl Iterator<Item = Target> {
    let settle = |chip: Setting, code: Setting, host: Setting| match (chip, code, host) {
        (Setting::Unsupported, ..) => Setting::Unsupported,
        (_, Setting::On, _) | (_, Setting::Any | Setting::Unsupported, Setting::On) => Setting::On,
        _ => Setting::Off,
    };
    let chips = Processor::all().iter().filter(move |chip| !chip.is_generic() && target.processor.covers(chip));
    chips.map(Target::any).map(move |chip| Target {
        xnack: settle(chip.xnack, target.xnack, host.xnack),
        sramecc: settle(chip.sramecc, target.sramecc, host.sramecc),
        ..chip
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "gfx942:sramecc+:xnack-";
    const GUEST: &str = "gfx950:sramecc+:xnack-";

    fn choice(bundles: &[&str], nameable: bool) -> String {
        let code =
            |targets: &&str| Code { file: "app".into(), targets: targets.split(' ').map(String::from).collect() };
        choose(&bundles.iter().map(code).collect::<Vec<_>>(), HOST.parse().unwrap(), |_| nameable).to_string()
    }

    #[test]
    fn native_code_wins() {
        for bundles in
            [&[][..], &["gfx950 gfx942"], &["gfx950 gfx9-4-generic"], &["gfx950 amdgcnspirv"], &["gfx942", "gfx950"]]
        {
            assert_eq!(choice(bundles, true), HOST, "{bundles:?}");
        }
    }

    #[test]
    fn a_guest_that_serves_more_code_wins() {
        assert_eq!(choice(&["gfx803 gfx950"], true), GUEST);
        assert_eq!(choice(&["gfx942 gfx950", "gfx950"], true), GUEST);
    }

    #[test]
    fn a_request_is_completed_from_the_host_or_explained() {
        let request = |wanted: &str, nameable| requested(wanted.parse().unwrap(), HOST.parse().unwrap(), |_| nameable);
        assert_eq!(request("gfx950", true).unwrap().to_string(), GUEST);
        assert_eq!(request("gfx942", false).unwrap().to_string(), HOST);
        assert!(request("gfx950", false).unwrap_err().contains("does not know"));
    }

    #[test]
    fn stated_settings_are_kept() {
        assert_eq!(choice(&["gfx950:xnack+"], true), "gfx950:sramecc+:xnack+");
    }

    #[test]
    fn a_guest_must_be_translatable_and_known_to_the_runtime() {
        assert_eq!(choice(&["gfx803"], true), HOST);
        assert_eq!(choice(&["gfx950"], false), HOST);
    }
}
