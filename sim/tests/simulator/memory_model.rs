//! Passing a message between waves. With LLVM's own fences it arrives under every seed, and without any one part of
//! them some seed shows stale data.

use crate::support::Snippet;

const MESSAGE: u32 = 42;

/// Whether the last wave ends with the message in `v1`, under each of some seeds.
fn always_arrives(snippet: &Snippet) -> bool {
    let (object, mut snippet) = (snippet.code_object(), snippet.clone());
    (0..40).all(|seed| {
        snippet.options.seed = seed;
        snippet.run_object(&object).unwrap_or_else(|stop| panic!("{stop}"))[1].last() == Some(&MESSAGE)
    })
}

/// Checks that `code` works, and that it fails without each of the parts in braces.
#[track_caller]
fn needs_each_part(code: &str, build: impl Fn(&str) -> Snippet) {
    let pieces: Vec<&str> = code.split(['{', '}']).collect();
    assert!(always_arrives(&build(&pieces.concat())), "it fails as it is: {code}");
    for dropped in (1..pieces.len()).step_by(2) {
        let weakened = [&pieces[..dropped], &pieces[dropped + 1..]].concat().concat();
        assert!(!always_arrives(&build(&weakened)), "it works without `{}`: {code}", pieces[dropped]);
    }
}

/// The second workgroup has the data's line in its cache before it sees the flag.
fn between_workgroups(gpu: &str, release: &str, acquire: &str, polling: &str) {
    let code = format!(
        "v_mov_b32 v0, 0; v_mov_b32 v1, {MESSAGE}; s_cmp_eq_u32 s8, 0; s_cbranch_scc0 1f;
         global_store_dword v0, v1, s[2:3]; {release}; global_atomic_swap v0, v1, s[2:3] offset:1024;
         s_sleep 1; s_sleep 1; s_sleep 1; s_branch 3f;
         1: global_load_dword v1, v0, s[2:3];
         2: global_load_dword v2, v0, s[2:3] offset:1024 {polling}; WAIT; v_readfirstlane_b32 s4, v2;
         s_cmp_eq_u32 s4, {MESSAGE}; s_cbranch_scc0 2b;
         {acquire}; global_load_dword v1, v0, s[2:3]; 3:"
    );
    needs_each_part(&code, |code| Snippet::new(gpu, code).size(1, 2));
}

#[test]
fn between_workgroups_on_each_family() {
    between_workgroups("gfx900", "{s_waitcnt vmcnt(0)}", "{buffer_wbinvl1_vol}", "glc");
    between_workgroups("gfx90a", "{s_waitcnt vmcnt(0)}", "{buffer_wbinvl1_vol}", "glc");
    between_workgroups("gfx942", "{buffer_wbl2 sc1}; {s_waitcnt vmcnt(0)}", "buffer_inv {sc1}", "sc1");
    between_workgroups("gfx1030", "{s_waitcnt_vscnt null, 0}", "{buffer_gl1_inv}; {buffer_gl0_inv}", "glc dlc");
    between_workgroups("gfx1100", "{s_waitcnt_vscnt null, 0}", "{buffer_gl1_inv}; {buffer_gl0_inv}", "glc");
    between_workgroups("gfx1201", "{s_wait_storecnt 0}", "global_inv {scope:SCOPE_DEV}", "scope:SCOPE_DEV");
    between_workgroups(
        "gfx1250",
        "global_wb {scope:SCOPE_DEV}; {s_wait_storecnt 0}",
        "global_inv {scope:SCOPE_DEV}",
        "scope:SCOPE_DEV",
    );
}

/// Starts with the first wave going on and the second at the label `1`.
const SPLIT: &str =
    "v_mov_b32 v0, 0; v_mov_b32 v1, 42; v_readfirstlane_b32 s4, v63; s_cmp_eq_u32 s4, 0; s_cbranch_scc0 1f";

#[test]
fn through_lds_a_store_needs_its_wait_before_the_barrier() {
    let code = format!(
        "{SPLIT}; ds_write_b32 v0, v1; {{s_waitcnt lgkmcnt(0)}}; 1: {{s_barrier}};
         s_cbranch_scc1 2f; ds_read_b32 v1, v0; 2:"
    );
    needs_each_part(&code, |code| Snippet::new("gfx942", code).size(2, 1));
}

#[test]
fn waves_of_one_workgroup_have_separate_caches_in_wgp_mode() {
    let code = format!(
        "global_load_dword v2, v0, s[2:3]; WAIT; s_barrier; {SPLIT}; global_store_dword v0, v1, s[2:3]; WAIT;
         1: s_barrier; ?; global_load_dword v1, v0, s[2:3]"
    );
    needs_each_part(&code.replace('?', "{buffer_gl0_inv}"), |code| Snippet::new("gfx1030", code).size(2, 1));
    assert!(always_arrives(
        &Snippet::new("gfx1030", &code.replace('?', "")).size(2, 1).directive("workgroup_processor_mode 0")
    ));
}

#[test]
fn a_barrier_orders_global_memory_only_on_gfx9() {
    let in_one_unit = |code: &str| Snippet::new("gfx1030", code).size(2, 1).directive("workgroup_processor_mode 0");
    let store = format!(
        "{SPLIT}; global_store_dword v0, v1, s[2:3]; ?; 1: s_barrier;
         s_cbranch_scc1 2f; global_load_dword v1, v0, s[2:3]; 2:"
    );
    needs_each_part(&store.replace('?', "{s_waitcnt_vscnt null, 0}"), in_one_unit);
    assert!(always_arrives(&Snippet::new("gfx942", &store.replace('?', "")).size(2, 1)));

    // The second wave reads the message before the barrier, and the first overwrites it afterwards.
    let load = format!(
        "v_mov_b32 v1, {MESSAGE}; global_store_dword v0, v1, s[2:3]; WAIT; s_barrier; {SPLIT}; s_barrier;
         global_store_dword v0, v0, s[2:3]; s_branch 2f; 1: global_load_dword v1, v0, s[2:3]; ?; s_barrier; 2:"
    );
    needs_each_part(&load.replace('?', "{s_waitcnt vmcnt(0)}"), in_one_unit);
    assert!(always_arrives(&Snippet::new("gfx942", &load.replace('?', "")).size(2, 1)));
}

#[test]
fn the_scalar_cache_does_not_see_vector_stores() {
    let code = format!(
        "s_load_dword s4, s[2:3], 0; v_mov_b32 v1, {MESSAGE}; global_store_dword v0, v1, s[2:3]; WAIT; {{s_dcache_inv}};
         s_load_dword s4, s[2:3], 0; WAIT; v_mov_b32 v1, s4"
    );
    needs_each_part(&code, |code| Snippet::new("gfx942", code));
}

#[test]
fn the_seed_decides_the_order_of_waves() {
    let code = "s_mov_b64 exec, 1; v_mov_b32 v1, 1; global_atomic_add v1, v0, v1, s[2:3] sc0";
    let mut snippet = Snippet::new("gfx942", code).size(2, 4);
    let object = snippet.code_object();
    let mut tickets = |seed| {
        snippet.options.seed = seed;
        snippet.run_object(&object).unwrap().swap_remove(1).into_iter().step_by(64).collect::<Vec<_>>()
    };
    assert_eq!(tickets(1), tickets(1));
    assert_ne!(tickets(1), tickets(2));
}
