// The list that was shown last, so that the viewer can return to it and step through it.

const STORAGE_NAME = "retinome-worklist";
const DEFAULT_ADDRESS = "#/worklist";

/** `openedId` is that of the image that was opened last. @typedef {{address: string, ids: string[], openedId?: string}} List */

/** @returns {List} */
const readList = () =>
  JSON.parse(sessionStorage.getItem(STORAGE_NAME) ?? "null") ?? { address: DEFAULT_ADDRESS, ids: [] };
/** @param {List} list */
const writeList = (list) => sessionStorage.setItem(STORAGE_NAME, JSON.stringify(list));

/** Remember the current address, and the ids that it lists. @param {string[]} ids */
export const saveListPosition = (ids) => writeList({ address: location.hash || DEFAULT_ADDRESS, ids });

/** @param {string} openedId */
export const saveOpenedId = (openedId) => writeList({ ...readList(), openedId });

/** Return the image that was opened from the list at the current address, if any, and the length of that list. */
export function getReturnPosition() {
  const { address, ids, openedId } = readList();
  return openedId && address === (location.hash || DEFAULT_ADDRESS)
    ? { id: openedId, itemCount: ids.length }
    : undefined;
}

/** Return the address of the last list, and the ids next to the first of `ids` that it has. @param {(string | null)[]} ids */
export function getListPosition(...ids) {
  const list = readList();
  const index = list.ids.findIndex((id) => ids.includes(id));
  return index < 0
    ? { address: list.address }
    : { address: list.address, previousId: list.ids[index - 1], nextId: list.ids[index + 1] };
}

/** Put `newId` in the position of `oldId`, or remove `oldId`. @param {string} oldId @param {string} [newId] */
export function replaceListedId(oldId, newId) {
  const list = readList();
  writeList({ ...list, ids: list.ids.flatMap((id) => (id === oldId ? (newId ?? []) : id)) });
}
