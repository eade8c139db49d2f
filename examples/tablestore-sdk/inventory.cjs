// A program for Alibaba Cloud Tablestore, on the official SDK. Its environment alone says where it connects.
const TableStore = require('tablestore')

const { Condition, ComparatorType, Long, RowExistenceExpectation, SingleColumnCondition } = TableStore

const client = new TableStore.Client({
  endpoint: process.env.OTS_ENDPOINT,
  instancename: process.env.OTS_INSTANCE,
  accessKeyId: process.env.OTS_ACCESS_KEY_ID,
  secretAccessKey: process.env.OTS_ACCESS_KEY_SECRET,
})
const tableName = 'inventory'

function createTable() {
  return client.createTable({
    tableMeta: {
      tableName,
      primaryKey: [
        { name: 'warehouse', type: 'STRING' },
        { name: 'sku', type: 'STRING' },
      ],
    },
    reservedThroughput: { capacityUnit: { read: 0, write: 0 } },
    tableOptions: { timeToLive: -1, maxVersions: 3 },
  })
}

async function receive(warehouse, goods) {
  const rows = Object.entries(goods).map(([sku, stock]) => ({
    type: 'PUT',
    condition: new Condition(RowExistenceExpectation.EXPECT_NOT_EXIST, null),
    primaryKey: [{ warehouse }, { sku }],
    attributeColumns: [{ stock: Long.fromNumber(stock) }],
  }))
  const { tables } = await client.batchWriteRow({ tables: [{ tableName, rows }] })
  return tables.filter((row) => row.isOk).length
}

/** Takes goods from the stock, if there are enough, and says what is left. */
async function take(warehouse, sku, count) {
  const enough = new SingleColumnCondition('stock', Long.fromNumber(count), ComparatorType.GREATER_EQUAL, false)
  try {
    const { row } = await client.updateRow({
      tableName,
      condition: new Condition(RowExistenceExpectation.EXPECT_EXIST, enough),
      primaryKey: [{ warehouse }, { sku }],
      updateOfAttributeColumns: [{ INCREMENT: [{ stock: Long.fromNumber(-count) }] }],
      returnContent: { returnColumns: ['stock'], returnType: TableStore.ReturnType.AfterModify },
    })
    return `${row.attributes[0].columnValue} left`
  } catch (error) {
    if (!error.message.includes('OTSConditionCheckFail')) throw error
    return 'not enough'
  }
}

async function* list(warehouse) {
  let start = [{ warehouse }, { sku: TableStore.INF_MIN }]
  while (start) {
    const page = await client.getRange({
      tableName,
      direction: TableStore.Direction.FORWARD,
      inclusiveStartPrimaryKey: start,
      exclusiveEndPrimaryKey: [{ warehouse }, { sku: TableStore.INF_MAX }],
      maxVersions: 1,
      limit: 2,
    })
    yield* page.rows
    start = page.nextStartPrimaryKey?.map(({ name, value }) => ({ [name]: value }))
  }
}

async function main() {
  await createTable()
  console.log('Received', await receive('north', { cup: 10, pot: 2, tray: 5 }), 'products')
  console.log('Taking 3 cups:', await take('north', 'cup', 3))
  console.log('Taking 3 pots:', await take('north', 'pot', 3))
  for await (const { primaryKey, attributes } of list('north')) {
    console.log(`In stock: ${primaryKey[1].value} ${attributes[0].columnValue}`)
  }
}

main()
