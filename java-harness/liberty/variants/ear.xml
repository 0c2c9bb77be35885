<server>
    <enterpriseApplication id="store" name="store" location="store.ear"/>
</server>
