"""What suppliers call the fields, in the languages of the main bunkering ports. These only ever make a suggestion."""
# ruff: noqa: RUF001

import unicodedata
from functools import cache

from ingestion.values.text import name_words

LINE = "line"
"""No field: the number of a line within an order or an invoice."""

_SHORTEST_PART_BYTES = 4  # four letters, or two Chinese characters
_WORDS = {
    "tradeReference": "reference ref order deal stem nomination po contract confirmation handel beleg ordre auftrag "
    "bestell referenz referentie bonnr "
    "commande pedido referencia orden ordine riferimento sipariş zamówienie заказ сделка παραγγελία 订单 注文番号",
    "vesselImo": "imo имо vessel ship skib skip fartyg schiff schip navire buque navio nave gemi statek судно 船舶",
    "port": "port locode havn havnekode hamn hafen haven puerto porto liman порт λιμάνι 港口 港",
    "product": "product grade fuel produkt brændstof drivstoff bränsle sorte kraftstoff brandstof produit producto "
    "produto prodotto combustible ürün paliwo топливо продукт марка καύσιμο 油品 油種",
    "quantityMt": "quantity qty tonnes tonnage tons ton mt volume weight mængde mengde mängd antal vægt menge gewicht "
    "tonnen hoeveelheid geleverd quantité cantidad toneladas quantidade quantità miktar ilość количество масса "
    "ποσότητα 数量",
    "priceUsdPerMt": "price rate pmt pris enhedspris stykpris preis einzelpreis prijs prix precio preço prezzo fiyat "
    "cena цена τιμή 单价 単価 价格",
    "counterparty": "counterparty supplier seller vendor account leverandør leverantör sælger modpart lieferant "
    "verkäufer leverancier fournisseur proveedor fornecedor fornitore tedarikçi dostawca поставщик 供应商 仕入先",
    "customer": "customer buyer client kunde kund køber käufer klant cliente müşteri klient покупатель 客户",
    "tradedAtUtc": "date traded dato handelsdato ordredato fakturadato datum auftragsdatum bestelldatum rechnungsdatum "
    "handelsdatum factuurdatum fecha data tarih дата ημερομηνία 日期 日付",
    "tradeTime": "tid klokkeslæt kl uhrzeit zeit tijd heure hora saat время",
    "unit": "unit uom enhed enhet einheit eenheid unité unidad unidade birim jednostka 单位",
    "density": "density densitet massefylde dichte dichtheid densité densidad yoğunluk gęstość плотность 密度",
    "currency": "currency valuta währung munt devise moneda moeda döviz waluta валюта 币种 通貨",
    "fxRateToUsd": "fx exchange kurs valutakurs wechselkurs koers change cambio курс 汇率",
    "status": "status tilstand statut estado stato durum статус 状态",
    "side": "side",
    "deliveryDate": "delivery delivered eta levering leveret leveringsdato lieferdatum lieferung leverdatum livraison "
    "entrega consegna teslim",
    "bdnNumber": "bdn bdr følgeseddel leveringsseddel lieferschein pakbon albarán накладная",
    "sulphurPercent": "sulphur sulfur svovl svovel svavel schwefel zwavel soufre azufre enxofre zolfo kükürt сера",
    "invoiceNumber": "invoice faktura fakturanr fakturanummer rechnung rechnungsnr rechnungsnummer factuur factuurnr "
    "factuurnummer facture factura fatura fattura счёт 发票号",
    "amountUsd": "amount total value beløb beløp belopp betrag bedrag montant importe valor importo tutar сумма 金额",
    LINE: "line item position pos linje linjenr zeile regel ligne línea linha riga satır pozycja строка позиция 行号",
}


def says(field: str, name: str, *, in_compounds: bool = False) -> float:
    """Gives the share of a column's name, word for word, that means the field. A part of a word counts half."""
    words, known = [_bare(word) for word in name_words(name).split()], _words(field)
    parts = [each for each in known if len(each.encode()) >= _SHORTEST_PART_BYTES] if in_compounds else []
    found = (1 if word in known else any(part in word for part in parts) / 2 for word in words)
    return sum(found) / len(words) if words else 0


@cache
def _words(field: str) -> set[str]:
    return set(map(_bare, _WORDS.get(field, "").split()))


def _bare(word: str) -> str:
    return "".join(each for each in unicodedata.normalize("NFKD", word) if not unicodedata.combining(each))
