//! Reference counts that graphs keep on the application's own objects.

use crate::handle::object;
use crate::os;
use crate::prelude::*;
use crate::work::HostFunction;
use std::sync::Weak;

/// Destroys the application's object once nobody has a reference.
struct Life {
    handle: CUuserObject,
    destroy: HostFunction,
}

impl Drop for Life {
    fn drop(&mut self) {
        let (_, destroy) = (UserObject::unregister(self.handle), self.destroy);
        // The last reference may go while one of our locks is held.
        let _ = os::detach("zluda destructor", move || destroy.call());
    }
}

/// The references of one owner: the application, or a graph.
#[derive(Clone, Default)]
pub struct References(Vec<(Arc<Life>, u64)>);

impl References {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn retain(&mut self, object: &UserObject, count: u32) -> Result {
        valid((1..=i32::MAX as u32).contains(&count))?;
        match self.0.iter_mut().find(|(life, _)| life.handle == object.handle) {
            Some((_, held)) => *held += u64::from(count),
            None => self.0.push((object.life.upgrade().ok_or(InvalidValue)?, count.into())),
        }
        Ok(())
    }

    pub fn release(&mut self, object: &UserObject, count: u32) -> Result {
        let (_, held) = self.0.iter_mut().find(|(life, _)| life.handle == object.handle).ok_or(InvalidValue)?;
        *held = held.checked_sub(count.into()).filter(|_| count > 0).ok_or(InvalidValue)?;
        self.0.retain(|(_, held)| *held > 0);
        Ok(())
    }
}

pub struct UserObject {
    pub handle: CUuserObject,
    /// The application's.
    pub references: Mutex<References>,
    life: Weak<Life>,
}
object!(UserObject, CUuserObject, InvalidValue);

impl UserObject {
    pub fn create(destroy: HostFunction, count: u32) -> Result<Arc<Self>> {
        valid((1..=i32::MAX as u32).contains(&count))?;
        let life = Arc::new(Life { handle: unique(), destroy });
        let (handle, weak) = (life.handle, Arc::downgrade(&life));
        Ok(Self { handle, references: Mutex::new(References(vec![(life, count.into())])), life: weak }.register())
    }
}
