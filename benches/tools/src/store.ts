export interface Entity {
  readonly id: number;
}

export class Store<T extends Entity> {
  readonly #rows = new Map<number, T>();
  #lastId = 0;

  add(create: (id: number) => T): T {
    const row = create(++this.#lastId);
    this.#rows.set(row.id, row);
    return row;
  }

  update(id: number, changes: Partial<Omit<T, 'id'>>): T | undefined {
    const row = this.#rows.get(id);
    return row && Object.assign(row, changes);
  }

  where<K extends keyof T>(key: K, value: T[K]): T[] {
    return [...this.#rows.values()].filter((row) => row[key] === value);
  }
}
