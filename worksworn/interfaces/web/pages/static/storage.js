// The browser's storage, holding JSON. If it is full or forbidden, a value is kept in memory until the page is left.

function storage(name) {
  const unstored = new Map();
  const attempt = (use, otherwise) => {
    try {
      return use(window[name]);
    } catch {
      return otherwise;
    }
  };
  return {
    // Return null if there is no value, or if it cannot be read.
    get: (key) => attempt((area) => JSON.parse(area.getItem(key)), null) ?? JSON.parse(unstored.get(key) ?? "null"),
    keys: () => [...attempt(Object.keys, []), ...unstored.keys()],
    survivesReload: (key) => !unstored.has(key),
    remove(key) {
      unstored.delete(key);
      attempt((area) => area.removeItem(key));
    },
    set(key, value) {
      // Remove the old value first, so that it cannot come back in the place of one that did not fit.
      this.remove(key);
      const text = JSON.stringify(value);
      if (!attempt((area) => (area.setItem(key, text), true), false)) unstored.set(key, text);
    },
  };
}

export const tabStorage = storage("sessionStorage");
export const browserStorage = storage("localStorage");
