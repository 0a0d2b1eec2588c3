//! File capabilities by name. The xattr holds little-endian words: a revision, and then the permitted
//! and the inheritable set, as bit masks in halves of 32 bits.

use super::Xattr;

/// Linux's capabilities in the order of their numbers, without `cap_`.
const NAMES: &str = "chown dac_override dac_read_search fowner fsetid kill setgid setuid setpcap \
    linux_immutable net_bind_service net_broadcast net_admin net_raw ipc_lock ipc_owner sys_module \
    sys_rawio sys_chroot sys_ptrace sys_pacct sys_admin sys_boot sys_nice sys_resource sys_time \
    sys_tty_config mknod lease audit_write audit_control setfcap mac_override mac_admin syslog \
    wake_alarm block_suspend audit_read perfmon bpf checkpoint_restore";

impl Xattr {
    /// For a valid `security.capability`, the capabilities in the form that `setcap` takes.
    ///
    /// ```
    /// let value = [0x0200_0001_u32, 1 << 13, 0, 0, 0].map(u32::to_le_bytes).concat();
    /// let xattr = backhand::Xattr::new("security.capability", value);
    /// assert_eq!(xattr.capabilities().as_deref(), Some("cap_net_raw=ep"));
    /// ```
    pub fn capabilities(&self) -> Option<String> {
        let (words, rest) = self.value.as_chunks();
        if self.name != b"security.capability" || !rest.is_empty() {
            return None;
        }
        let words: Vec<u32> = words.iter().copied().map(u32::from_le_bytes).collect();
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        // The first word holds the revision in its top byte, and the effective bit.
        let (permitted, inheritable, root) = match (words.first()? & !1, &words[1..]) {
            (0x0100_0000, &[p, i]) => (p.into(), i.into(), None),
            (0x0200_0000, &[p, i, high_p, high_i]) => (join(p, high_p), join(i, high_i), None),
            (0x0300_0000, &[p, i, high_p, high_i, root]) => {
                (join(p, high_p), join(i, high_i), Some(root))
            }
            _ => return None,
        };
        let effective = if words[0] & 1 != 0 { "e" } else { "" };
        let sets = [
            (permitted & inheritable, "ip"),
            (permitted & !inheritable, "p"),
            (inheritable & !permitted, "i"),
        ];
        let mut clauses: Vec<_> = (sets.into_iter().filter(|(set, _)| *set != 0))
            .map(|(set, flags)| format!("{}={effective}{flags}", names(set)))
            .collect();
        if clauses.is_empty() {
            clauses.push("=".into());
        }
        clauses.extend(root.map(|uid| format!("[rootid={uid}]")));
        Some(clauses.join(" "))
    }

    /// The `security.capability` for clauses such as `cap_chown,cap_kill=ep cap_setuid+i`, unless
    /// they are malformed. The reverse of [`capabilities`](Self::capabilities).
    ///
    /// ```
    /// for text in ["cap_net_raw,cap_bpf=ep", "cap_kill=ip cap_chown=p [rootid=5]", "="] {
    ///     let xattr = backhand::Xattr::from_capabilities(text).unwrap();
    ///     assert_eq!(xattr.capabilities().unwrap(), text);
    /// }
    /// assert_eq!(backhand::Xattr::from_capabilities("cap_fly=ep"), None);
    /// ```
    pub fn from_capabilities(text: &str) -> Option<Self> {
        let mut permitted = 0u64;
        let mut inheritable = 0u64;
        let mut effective = 0;
        let mut root = None;
        for clause in text.to_ascii_lowercase().trim().split(' ') {
            if let Some(uid) = clause.strip_prefix("[rootid=") {
                root = Some(uid.strip_suffix(']')?.parse().ok()?);
                continue;
            }
            let (names, flags) = clause.split_once(['=', '+'])?;
            let set = if clause == "=" { 0 } else { set_of(names)? };
            for flag in flags.chars() {
                match flag {
                    'e' => effective = 1,
                    'i' => inheritable |= set,
                    'p' => permitted |= set,
                    _ => return None,
                }
            }
        }
        let revision = if root.is_some() { 0x0300_0000 } else { 0x0200_0000 };
        let sets = [permitted, inheritable, permitted >> 32, inheritable >> 32].map(|it| it as u32);
        let words = [revision | effective].into_iter().chain(sets).chain(root);
        Some(Self::new("security.capability", words.flat_map(u32::to_le_bytes).collect::<Vec<_>>()))
    }
}

fn set_of(names: &str) -> Option<u64> {
    names.split(',').try_fold(0, |set, name| {
        let bit = match name.strip_prefix("cap_") {
            Some(name) => NAMES.split(' ').position(|it| it == name)? as u32,
            None => name.parse().ok()?,
        };
        Some(set | 1u64.checked_shl(bit)?)
    })
}

fn names(set: u64) -> String {
    let name = |bit| NAMES.split(' ').nth(bit).map_or(bit.to_string(), |it| format!("cap_{it}"));
    (0..64).filter(|bit| set >> bit & 1 != 0).map(name).collect::<Vec<_>>().join(",")
}
