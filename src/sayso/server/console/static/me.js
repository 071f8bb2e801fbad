// Who is signed in: { identity, name, role }.

export const me = { ...document.body.dataset };

/** "ada" for "person:ada". */
export const nameOf = (identity) => identity.replace(/^(person|agent):/, "");
