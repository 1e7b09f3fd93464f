//! What a worker's job needs to know of the call that it is for.

use std::sync::Arc;

use crate::runtime::memory::Account;
use crate::runtime::remotes::{RemoteAccess, Remotes};
use crate::runtime::stage::Stage;

pub(crate) struct Caller<'a> {
    pub stage: Stage,
    pub account: Arc<Account>,
    pub remote_access: RemoteAccess<'a>,
}

impl<'a> Caller<'a> {
    pub fn new(stage: &'static str, account: Arc<Account>, remotes: &'a Remotes) -> Self {
        Self { stage: Stage::new(stage), account, remote_access: RemoteAccess::new(remotes) }
    }
}
