<server>
    <enterpriseApplication id="store" name="store" location="store.ear">
        <classloader delegation="parentLast"/>
    </enterpriseApplication>
</server>
