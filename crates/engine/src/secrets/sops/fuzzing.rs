//! What must hold of the readers of SOPS files on any input. None of this starts sops.

use super::file::{EncryptedFile, Format};
use super::helm_secrets::plain_name;
use super::metadata::{MasterKey, master_keys, with_keys};
use super::{has_ciphertext, stand_ins, values};
use crate::secrets::Redactor;

/// The copy for sops names the one key that was checked, and no other.
pub fn sops_files(bytes: &[u8]) {
    has_ciphertext(bytes);
    let name = String::from_utf8_lossy(bytes);
    assert!(name.ends_with(plain_name(&name)));

    let Some(file) = EncryptedFile::parse("any", bytes) else { return };
    values::add_secrets(&file, &stand_ins::plain_text(&file), &Redactor::default());
    file.plain_text(bytes.to_vec());
    for key in master_keys(&file.metadata).iter().take(3) {
        let copy = with_keys(&file.metadata, &[key]).and_then(|it| file.with_metadata(&it));
        // A copy that cannot be read gives sops no key at all.
        let Some(copy) = copy.and_then(|it| EncryptedFile::parse("any", &it)) else {
            continue;
        };
        // sops is told the format, so what the text would mean in another does not count.
        if copy.format == file.format || file.format == Format::Json {
            let names: Vec<_> =
                master_keys(&copy.metadata).iter().map(MasterKey::to_string).collect();
            assert!(names.is_empty() || names == [key.to_string()], "{key} became {names:?}");
        }
    }
}
